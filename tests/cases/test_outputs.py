import nibabel as nib
import numpy as np
import pytest

from gliofuse.cases import Grid, is_untouched_output, write_map, write_mask
from gliofuse.errors import GliofuseError

from .examples import OBLIQUE, SHAPE, TISSUES, label_values, save

GRID = Grid(SHAPE, OBLIQUE)


@pytest.mark.parametrize(
    ("scheme", "values"),
    [("brats2015", (1, 2, 4)), ("brats2021", (1, 2, 4)), ("brats2024", (1, 2, 3)), ("decathlon", (2, 1, 3))],
)
def test_a_mask_has_the_values_of_the_scheme_that_it_names(tmp_path, scheme, values):
    write_mask(tmp_path / "a.nii.gz", TISSUES, GRID, scheme)
    image = nib.load(tmp_path / "a.nii.gz")
    assert image.get_data_dtype() == np.uint8 and scheme in image.header["descrip"].item().decode()
    np.testing.assert_array_equal(image.dataobj, label_values(*values))
    np.testing.assert_allclose(image.affine, OBLIQUE, atol=1e-5)


def test_bytes_depend_on_neither_name_nor_time_nor_memory_order(tmp_path):
    write_mask(tmp_path / "a.nii.gz", TISSUES, GRID, "brats2023")
    write_mask(tmp_path / "b.nii.gz", np.asfortranarray(TISSUES), GRID, "brats2023")
    content = (tmp_path / "a.nii.gz").read_bytes()
    assert content == (tmp_path / "b.nii.gz").read_bytes()
    assert content[4:8] == bytes(4)


@pytest.mark.parametrize("shape", [SHAPE, (*SHAPE, 4)])
def test_maps_are_exact(tmp_path, shape):
    values = np.random.default_rng(0).random(shape, np.float32)
    write_map(tmp_path / "a.nii.gz", values, GRID)
    np.testing.assert_array_equal(nib.load(tmp_path / "a.nii.gz").dataobj, values)
    assert is_untouched_output(tmp_path / "a.nii.gz")


def test_only_an_unchanged_output_is_ours(tmp_path):
    path = tmp_path / "a.nii.gz"
    assert not is_untouched_output(path)
    assert not is_untouched_output(save(path, TISSUES))
    write_mask(path, TISSUES, GRID, "brats2023")
    assert is_untouched_output(path)
    corrected = TISSUES.copy()
    corrected[0, 0, 0] = 2
    nib.save(nib.Nifti1Image(corrected, OBLIQUE, nib.load(path).header), path)
    assert not is_untouched_output(path)


def test_nothing_is_written_for_a_wrong_shape_or_scheme(tmp_path):
    with pytest.raises(ValueError, match="shape"):
        write_mask(tmp_path / "a.nii.gz", TISSUES.T, GRID, "brats2023")
    with pytest.raises(GliofuseError, match="no label scheme"):
        write_mask(tmp_path / "a.nii.gz", TISSUES, GRID, "brats")
    assert not list(tmp_path.iterdir())
