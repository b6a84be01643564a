import base64
import io

import numpy as np
import pytest
from PIL import Image

from gliofuse.phantom import make_phantom
from gliofuse.report import draw_planes, tumour_centre

SHAPE = (40, 60, 30)
HUES = {1: (1, -1, 0), 2: (-1, 0, 1), 3: (0, 1, -1), 4: (1, -1, 0)}
"""Weights of red, green and blue that respond to each tissue's colour: red, blue, yellow and red."""


def tiles(uri):
    """The axial, coronal and sagittal (rows, columns, RGB) pictures."""
    header, content = uri.split(",")
    assert header == "data:image/jpeg;base64"
    return np.split(np.asarray(Image.open(io.BytesIO(base64.b64decode(content))), int), 3, axis=1)


def box_of(tissue, *box):
    tissues = np.zeros(SHAPE, np.uint8)
    tissues[box] = tissue
    return tissues


@pytest.mark.parametrize("tissue", HUES)
@pytest.mark.parametrize("background", [None, np.ones(SHAPE)], ids=["masks alone", "scan"])
def test_a_right_posterior_superior_tumour_is_where_radiologists_expect(tissue, background):
    tissues = box_of(tissue, slice(28, 38), slice(4, 14), slice(20, 28))
    corners = []
    for tile in tiles(draw_planes(background, tissues)):
        row, column = np.argwhere(tile @ HUES[tissue] > 80).mean(axis=0)
        corners.append(("top" if row < 100 else "bottom", "left" if column < 100 else "right"))
    assert corners == [("bottom", "left"), ("top", "left"), ("top", "right")]


def test_a_cube_in_millimetres_is_a_square_in_every_plane():
    tissues = box_of(2, slice(10, 22), slice(10, 34), slice(10, 16))
    for tile in tiles(draw_planes(None, tissues, spacing=(2, 1, 4))):
        assert np.ptp(np.argwhere(tile @ HUES[2] > 80), axis=0) == pytest.approx([24 / 120 * 184] * 2, abs=3)


def test_the_given_centre_chooses_the_planes():
    tissues = box_of(2, slice(10, 20), slice(10, 20), slice(10, 20))
    shows_tumour = [(tile @ HUES[2] > 80).any() for tile in tiles(draw_planes(None, tissues, centre=(30, 15, 25)))]
    assert shows_tumour == [False, True, False]


def test_the_picture_is_small_and_ignores_intensity_scale_and_memory_order():
    images, tissues = make_phantom((50, 60, 40))
    scan = images["flair"]
    z_scored = np.where(scan != 0, (scan - scan[scan != 0].mean()) / scan[scan != 0].std(), 0)
    expected = draw_planes(scan, tissues)
    assert len(expected) < 25_000
    for variant in (scan * 100.0, np.asfortranarray(z_scored), np.where(scan != 0, scan, np.nan)):
        assert np.abs(np.subtract(tiles(draw_planes(variant, tissues)), tiles(expected))).mean() < 0.5


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("background", [None, np.zeros(SHAPE), np.ones(SHAPE), box_of(1, 0, 0, 15)])
def test_no_tumour_gives_plain_central_planes(background):
    nothing = np.zeros(SHAPE, np.uint8)
    assert tumour_centre(nothing) == (20, 30, 15)
    assert np.ptp(tiles(draw_planes(background, nothing)), axis=-1).max() < 40


@pytest.mark.parametrize("seed", range(10))
def test_the_centre_lies_in_the_tumour_however_scattered(seed):
    random = np.random.default_rng(seed)
    tissues = random.integers(1, 5, SHAPE, np.uint8) * (random.random(SHAPE) < 0.001)
    assert tissues[tumour_centre(tissues)]


def test_the_centre_lies_in_the_core_of_the_larger_focus():
    tissues = box_of(2, slice(20, 36), slice(30, 50), slice(12, 28)) | box_of(3, slice(4), slice(4), slice(4))
    tissues[30:34, 42:46, 22:26] = 1
    assert tissues[tumour_centre(tissues)] == 1


def test_a_scan_on_another_grid_is_refused():
    with pytest.raises(ValueError, match=r"\(4, 5, 6\).*\(40, 60, 30\)"):
        draw_planes(np.ones((4, 5, 6)), np.zeros(SHAPE, np.uint8))
