import pickle
import time
import tracemalloc

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

from gliofuse.cases import Grid, read_scan, read_truth, require_same_grid
from gliofuse.errors import GliofuseError

from .examples import (
    IMAGES,
    LFS_POINTER,
    OBLIQUE,
    SHAPE,
    SUFFIXES,
    TISSUES,
    assert_is_example,
    label_values,
    only_case,
    save,
    save_case,
    uncropped,
)

BRAIN = IMAGES["t1"] > 0
CENTRE = (11, 13, 9)


def case_with(tmp_path, change):
    return only_case(save_case(tmp_path / "a", images={name: change(voxels) for name, voxels in IMAGES.items()}))


def case_with_t2(tmp_path, voxels, affine=OBLIQUE):
    save(save_case(tmp_path / "a") / "a_t2.nii.gz", voxels, affine)
    return only_case(tmp_path)


def z_scores(voxels):
    return (voxels[BRAIN] - voxels[BRAIN].mean()) / voxels[BRAIN].std()


def z_scored(voxels):
    return np.where(BRAIN, (voxels - voxels[BRAIN].mean()) / voxels[BRAIN].std(), 0).astype(np.float32)


def test_images_are_float32_and_cropped_to_the_brain(tmp_path):
    scan = pickle.loads(pickle.dumps(read_scan(only_case(save_case(tmp_path / "a")), ("flair", "t2"))))
    assert scan.box == ndimage.find_objects(BRAIN.astype(int))[0]
    assert list(scan.images) == ["flair", "t2"] and scan.notes == []
    assert scan.images["t2"].dtype == np.float32
    np.testing.assert_array_equal(scan.images["t2"], IMAGES["t2"][scan.box])
    np.testing.assert_allclose(scan.grid.spacing, (0.9, 1.1, 2.5), rtol=1e-5)


@pytest.mark.parametrize("seed", range(16))
def test_any_axis_order_flip_spacing_and_type_gives_the_same_world(tmp_path, seed):
    random = np.random.default_rng(seed)
    affine = OBLIQUE @ np.diag([*random.uniform(0.5, 2.5, 3), 1])
    for suffix, voxels in {"seg": label_values(), **{SUFFIXES[name]: IMAGES[name] for name in IMAGES}}.items():
        dtype = random.choice(["i2", "u2", "i4", "i8", "f4", "f8"])
        turn = np.column_stack([random.permutation(3), random.choice([-1, 1], 3)])
        image = nib.Nifti1Image(voxels.astype(dtype), affine, dtype=dtype).as_reoriented(turn)
        nib.save(image, tmp_path / f"a_{suffix}{random.choice(['.nii', '.nii.gz'])}")

    case = only_case(tmp_path)
    scan = read_scan(case)
    np.testing.assert_allclose(scan.grid.affine, nib.load(case.images["t1c"].path).affine)
    indices = np.indices(scan.grid.shape).reshape(3, -1).T
    original = tuple(np.rint(nib.affines.apply_affine(np.linalg.inv(affine) @ scan.grid.affine, indices)).astype(int).T)
    np.testing.assert_array_equal(read_truth(case, scan.grid).tissues.ravel(), TISSUES[original])
    for sequence, voxels in IMAGES.items():
        np.testing.assert_array_equal(uncropped(scan, sequence).ravel(), voxels[original])


def test_a_trailing_axis_is_dropped(tmp_path):
    assert_is_example(case_with(tmp_path, lambda voxels: voxels[..., None]))


@pytest.mark.parametrize("kind", ["big-endian", "nifti2", "qform only", "extension", "metres"])
def test_rare_headers(tmp_path, kind):
    case = only_case(save_case(tmp_path / "a"))
    header = nib.Nifti1Header(endianness=">") if kind == "big-endian" else None
    affine = np.diag([1e-3, 1e-3, 1e-3, 1]) @ OBLIQUE if kind == "metres" else OBLIQUE
    image = (nib.Nifti2Image if kind == "nifti2" else nib.Nifti1Image)(IMAGES["t1c"], affine, header)
    image.header.set_xyzt_units("meter" if kind == "metres" else "mm")
    if kind == "qform only":
        image.set_qform(OBLIQUE, 1)
        image.set_sform(None, 0)
    if kind == "extension":
        image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"x" * 100))
    nib.save(image, case.images["t1c"].path)
    assert_is_example(case)


def test_a_missing_orientation_is_announced(tmp_path):
    assert "gives no orientation" in read_scan(only_case(save_case(tmp_path / "a", affine=None))).notes[0]


def test_rounded_affines_are_accepted_and_shifted_ones_refused(tmp_path):
    assert_is_example(case_with_t2(tmp_path, IMAGES["t2"], OBLIQUE + 1e-6))
    shifted = nib.affines.from_matvec(np.eye(3), [5, 0, 0]) @ OBLIQUE
    with pytest.raises(GliofuseError, match=r"a_t2.*\(36, -47.5, 12\).*a_t1ce.*\(31, -47.5, 12\).* 5 mm apart"):
        read_scan(case_with_t2(tmp_path, IMAGES["t2"], shifted))
    with pytest.raises(GliofuseError, match=r"22x26x17.*22x26x18"):
        read_scan(case_with_t2(tmp_path, IMAGES["t2"][..., 1:]))
    require_same_grid(tmp_path, Grid(SHAPE, OBLIQUE), tmp_path, Grid(SHAPE, OBLIQUE + 1e-6))
    with pytest.raises(GliofuseError, match="different grids"):
        require_same_grid(tmp_path, Grid(SHAPE, OBLIQUE), tmp_path, Grid(SHAPE, shifted))


@pytest.mark.parametrize(
    ("change", "note"),
    [
        (lambda voxels: voxels * 100.0, None),
        (lambda voxels: voxels / 1e6, None),
        (z_scored, None),
        (lambda voxels: np.where(BRAIN, voxels, np.nan), "NaN"),
        (lambda voxels: np.where(np.indices(SHAPE).sum(axis=0) < 3, np.nan, voxels), "NaN"),
        (lambda voxels: np.where(np.indices(SHAPE)[0] % 21 == 0, np.nan, voxels), "NaN"),
        (lambda voxels: np.where(np.indices(SHAPE)[0] % 21 == 0, -1, voxels), None),
        (lambda voxels: voxels - voxels[CENTRE], "constant"),
        (lambda voxels: (voxels - voxels.mean()) / voxels.std(), "constant"),
        (lambda voxels: np.where(BRAIN, voxels, voxels.max() // 2), "constant"),
        (lambda voxels: np.where(BRAIN, voxels, -1024), "constant"),
    ],
)
def test_intensity_scales_and_backgrounds_leave_the_same_brain(tmp_path, change, note):
    scan = read_scan(case_with(tmp_path, change))
    assert scan.box == ndimage.find_objects(BRAIN.astype(int))[0]
    for sequence, voxels in IMAGES.items():
        image = uncropped(scan, sequence)
        np.testing.assert_array_equal(image != 0, BRAIN)
        np.testing.assert_allclose(z_scores(image), z_scores(voxels), atol=1e-4)
    assert [note in text for text in scan.notes] == ([True] * 4 if note else [])


def test_slope_and_intercept_are_applied(tmp_path):
    case = only_case(save_case(tmp_path / "a"))
    image = nib.Nifti1Image(IMAGES["t2"] * 2 - 600, OBLIQUE)
    image.header.set_slope_inter(0.5, 300)
    nib.save(image, case.images["t2"].path)
    assert_is_example(case)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("background", [0, np.nan])
def test_nan_or_inf_inside_is_refused(tmp_path, value, background):
    def spoil(voxels):
        voxels = np.where(BRAIN, voxels.astype(np.float32), background)
        voxels[CENTRE] = value
        return voxels

    for case in (case_with(tmp_path / "all", spoil), case_with_t2(tmp_path / "one", spoil(IMAGES["t2"]))):
        with pytest.raises(GliofuseError, match="in 1 of the voxels inside the brain"):
            read_scan(case)


@pytest.mark.parametrize(
    ("voxels", "fault"),
    [
        (np.zeros(SHAPE), "every voxel is 0"),
        (np.full(SHAPE, 7.0), "every voxel is 7"),
        (np.full(SHAPE, np.nan), "every voxel is nan"),
        (BRAIN * 3.0, "is 3 throughout the brain"),
        (IMAGES["t1"].astype(np.float32), "t1 and the t2 are the same image"),
        (np.stack([IMAGES["t2"]] * 2, -1), "holds 2 volumes"),
        (IMAGES["t2"][..., 9], "3D volume is needed"),
        (IMAGES["t2"].astype(np.complex64), "not real numbers"),
    ],
)
def test_a_sequence_without_an_image_of_its_own_is_refused(tmp_path, voxels, fault):
    with pytest.raises(GliofuseError, match=fault) as error:
        read_scan(case_with_t2(tmp_path, voxels))
    assert "a_t2.nii.gz" in str(error.value)


def test_a_sequence_that_covers_half_the_brain_is_announced(tmp_path):
    (note,) = read_scan(case_with_t2(tmp_path, IMAGES["t2"] * (np.arange(18) < 9))).notes
    assert "a_t2.nii.gz: covers only" in note


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz"])
def test_damaged_files_are_refused(tmp_path, suffix):
    case = only_case(save_case(tmp_path, "a_{}" + suffix))
    path = case.images["t2"].path
    whole = path.read_bytes()
    damaged = [whole[:size] for size in (0, 20, 400, len(whole) // 2, len(whole) - 3)]
    if suffix == ".nii.gz":
        damaged += [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(40, len(whole), 499)]
    for content in damaged:
        path.write_bytes(content)
        with pytest.raises(GliofuseError, match=r"a_t2\.nii"):
            read_scan(case)
    path.write_text(LFS_POINTER)
    with pytest.raises(GliofuseError, match="git lfs pull"):
        read_scan(case)


@pytest.mark.parametrize(
    ("shape", "spacing", "fault"),
    [
        ((30000,) * 3, (1, 1, 1), "30000x30000x30000 voxels"),
        ((30,) * 3, (1000, 1000, 1000), "30000x30000x30000 mm"),
        ((240, 240, 155), (0.001, 0.001, 0.001), "at least 0.05 mm"),
        ((30,) * 3, (1, 1, 0), "three dimensions"),
        ((30,) * 3, (1, 1, np.nan), "three dimensions"),
    ],
)
def test_impossible_headers_are_refused_before_allocating(tmp_path, shape, spacing, fault):
    header = nib.Nifti1Header()
    header.set_data_shape(shape)
    header["sform_code"] = 1
    header["srow_x"], header["srow_y"], header["srow_z"] = np.diag([*spacing, 1])[:3]
    for suffix in SUFFIXES.values():
        (tmp_path / f"a_{suffix}.nii").write_bytes(header.binaryblock + bytes(100))
    start = time.process_time()
    tracemalloc.start()
    try:
        with pytest.raises(GliofuseError, match=fault):
            read_scan(only_case(tmp_path))
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()
    assert time.process_time() - start < 1
