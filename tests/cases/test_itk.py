"""MetaImage and NRRD inputs, and outputs as ITK sees them."""

import itk
import nibabel as nib
import numpy as np
import pytest

from gliofuse.cases import read_labels, read_scan, read_truth, write_mask
from gliofuse.errors import GliofuseError

from .examples import DECATHLON_ORDER, IMAGES, OBLIQUE, TISSUES, assert_is_example, only_case, save_case, save_stack


def converted(nifti, suffix, compression=True):
    path = nifti.with_name(nifti.name.replace(".nii.gz", suffix))
    itk.imwrite(itk.imread(str(nifti)), str(path), compression=compression)
    nifti.unlink()
    return path


def converted_case(folder, suffix, compression=True):
    for nifti in list(save_case(folder).iterdir()):
        converted(nifti, suffix, compression)
    return only_case(folder)


def assert_placed_alike(a, b):
    a, b = (dict(itk.imread(str(path))) for path in (a, b))
    for key in ("origin", "spacing", "direction"):
        np.testing.assert_allclose(a[key], b[key], atol=1e-5)


@pytest.mark.parametrize("suffix", [".mha", ".nrrd"])
def test_itk_formats_give_the_same_case_and_get_their_own_grid_back(tmp_path, suffix):
    case = converted_case(tmp_path / "Zoë 1", suffix)
    assert_is_example(case)
    grid = read_scan(case).grid
    assert np.array_equal(read_truth(case, grid).tissues, TISSUES)
    write_mask(tmp_path / "mask.nii.gz", TISSUES, grid, "brats2023")
    assert_placed_alike(tmp_path / "mask.nii.gz", case.files[0])


def test_a_4d_meta_image(tmp_path):
    assert_is_example(only_case(converted(save_stack(tmp_path / "a.nii.gz"), ".mha"), channels=DECATHLON_ORDER))


@pytest.mark.parametrize("channels_first", [True, False])
def test_a_nrrd_with_a_list_axis_in_ras(tmp_path, channels_first):
    voxels = np.stack([IMAGES[name] for name in DECATHLON_ORDER], axis=0 if channels_first else -1)
    *directions, origin = (f"({x},{y},{z})" for x, y, z in OBLIQUE[:3].T)
    axes = "{1} {0}" if channels_first else "{0} {1}"
    fields = {
        **{"type": "short", "dimension": 4, "sizes": " ".join(map(str, voxels.shape)), "endian": "little"},
        **{"encoding": "raw", "space": "right-anterior-superior", "space origin": origin},
        "space directions": axes.format(" ".join(directions), "none"),
        "kinds": axes.format("domain domain domain", "list"),
    }
    header = "".join(f"{field}: {value}\n" for field, value in fields.items())
    (tmp_path / "a.nrrd").write_bytes(f"NRRD0004\n{header}\n".encode() + voxels.tobytes("F"))
    assert_is_example(only_case(tmp_path, channels=DECATHLON_ORDER))


@pytest.mark.parametrize(("element", "dtype"), [("CHAR", "i1"), ("LONG_LONG", "i8"), ("DOUBLE", "f8")])
def test_types_that_itk_does_not_wrap(tmp_path, element, dtype):
    header = f"NDims = 3\nDimSize = 22 26 18\nBinaryData = True\nElementType = MET_{element}\nElementDataFile = LOCAL\n"
    (tmp_path / "a.mha").write_bytes(header.encode() + TISSUES.astype(dtype).tobytes("F"))
    assert np.array_equal(read_labels(tmp_path / "a.mha", "brats2023").tissues, TISSUES)


@pytest.mark.parametrize("suffix", [".mha", ".nrrd"])
@pytest.mark.parametrize("compression", [True, False])
def test_damage_is_refused(tmp_path, suffix, compression):
    case = converted_case(tmp_path / "a", suffix, compression)
    whole = case.files[0].read_bytes()
    scrambled = [whole[:4000] + bytes(50) + whole[4050:]] if compression else []
    for content in (b"text", whole[: len(whole) // 2], *scrambled):
        case.files[0].write_bytes(content)
        with pytest.raises(GliofuseError, match=f"a_flair{suffix}: is damaged"):
            read_scan(case)


@pytest.mark.parametrize("kind", ["qform only", "sform only", "sheared", "disagreeing", "neither"])
def test_a_mask_keeps_the_inputs_qform_and_sform(tmp_path, kind):
    case = only_case(save_case(tmp_path / "a"))
    sform = OBLIQUE.copy()
    sform[0, 1] += 0.02 * (kind == "sheared")
    sform[0, 3] += 20 * (kind == "disagreeing")
    for sequence, source in case.images.items():
        image = nib.Nifti1Image(IMAGES[sequence], None)
        image.header.set_qform(OBLIQUE, 0 if kind in ("sform only", "neither") else 1)
        image.header.set_sform(sform, 0 if kind in ("qform only", "neither") else 2)
        nib.save(image, source.path)

    scan = read_scan(case)
    write_mask(tmp_path / "mask.nii.gz", TISSUES, scan.grid, "brats2023")
    mask, t1c = nib.load(tmp_path / "mask.nii.gz"), nib.load(case.images["t1c"].path)
    np.testing.assert_equal(mask.get_qform(coded=True), t1c.get_qform(coded=True))
    np.testing.assert_equal(mask.get_sform(coded=True), t1c.get_sform(coded=True))
    np.testing.assert_array_equal(mask.affine, t1c.affine)
    assert_placed_alike(tmp_path / "mask.nii.gz", case.images["t1c"].path)
    assert bool(scan.notes) == (kind in ("disagreeing", "neither"))
