"""One small picture of a case: its axial, coronal and sagittal planes, with the tumour outlined."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from ..boxes import bounding_box
from ..brats import VIEW_AXES, Tissue, region_mask

TILE = 200
MARGIN = 8
PICTURE_SIZE = (TILE * len(VIEW_AXES), TILE)
"""Width and height in pixels."""

LAYERS = (
    ("Oedema", "#00a6ff", (Tissue.OEDEMA,)),
    ("Enhancing tumour", "#ffc400", (Tissue.ENHANCING,)),
    ("Necrosis or non-enhancing core", "#ff2d55", (Tissue.NECROSIS, Tissue.NON_ENHANCING)),
)
"""The name, colour and tissues of each layer of a tumour, from the outside in."""

SIDE_MARKS = {"axial": "RL", "coronal": "RL", "sagittal": "AP"}


def tumour_centre(tissues: np.ndarray) -> tuple[int, ...]:
    """The index of a tumour voxel whose planes show much of the tumour, in an (X, Y, Z) tissue map; else its middle.

    A centre of mass would fall between two foci. The core counts double, so that all tissues tend to show.
    """
    box = bounding_box(tissues.astype(bool))
    tumour = tissues[box]
    if not tumour.size:
        return tuple(size // 2 for size in tissues.shape)
    weights = candidates = region_mask(tumour, "wt").astype(np.uint8) + region_mask(tumour, "tc")
    centre = [0, 0, 0]
    for axis in VIEW_AXES.values():
        others = tuple(other for other in range(3) if other != axis)
        best = int(np.argmax(weights.sum(others, np.uint32) * candidates.any(others)))
        centre[axis] = box[axis].start + best
        candidates = candidates.take([best], axis)
    return tuple(centre)


def draw_planes(
    background: np.ndarray | None,
    tissues: np.ndarray,
    spacing: Sequence[float] | np.ndarray = (1, 1, 1),
    centre: Sequence[int] | None = None,
) -> str:
    """The data URI of a picture of the three planes through the voxel `centre`, by default `tumour_centre(tissues)`.

    `tissues` is an (X, Y, Z) tissue map in RAS, with `spacing` in mm. `background` is a scan on the same grid, of any
    intensity scale and zero outside the brain; without one the whole grid is shown, and the tissues are filled in.
    The patient's right is on the picture's left, as radiologists expect.
    """
    if background is not None and background.shape != tissues.shape:
        raise ValueError(f"The background's shape {background.shape} differs from the tissue map's {tissues.shape}.")
    centre = tumour_centre(tissues) if centre is None else centre
    labels = _planes(tissues, centre)
    if background is None:
        greys = [np.full(plane.shape, 32, np.uint8) for plane in labels]
    else:
        greys = windowed(_planes(background, centre))

    boxes = [bounding_box(grey | label) for grey, label in zip(greys, labels, strict=True)]
    sizes_mm = [
        np.array(grey[box].shape[::-1]) * np.delete(spacing, axis)
        for grey, box, axis in zip(greys, boxes, VIEW_AXES.values(), strict=True)
    ]
    pixels_per_mm = (TILE - 2 * MARGIN) / (np.max(sizes_mm) or 1)
    scan, tumour = Image.new("L", PICTURE_SIZE), Image.new("L", PICTURE_SIZE)
    for tile, (grey, label, box, size_mm) in enumerate(zip(greys, labels, boxes, sizes_mm, strict=True)):
        width, height = (round(length * pixels_per_mm) for length in size_mm)
        if width and height:
            corner = (tile * TILE + (TILE - width) // 2, (TILE - height) // 2)
            scan.paste(Image.fromarray(grey[box]).resize((width, height), Image.Resampling.BILINEAR), corner)
            tumour.paste(Image.fromarray(label[box]).resize((width, height), Image.Resampling.NEAREST), corner)

    picture = _outlined(scan, np.asarray(tumour), fill_opacity=0.5 if background is None else 0.12)
    mark_sides(picture)
    return data_uri(picture)


def _planes(volume: np.ndarray, centre: Sequence[int]) -> list[np.ndarray]:
    """Each view's plane as (rows, columns), with both of its RAS axes running towards the top left."""
    return [np.moveaxis(volume, axis, 0)[centre[axis]].T[::-1, ::-1].copy() for axis in VIEW_AXES.values()]


def windowed(planes: list[np.ndarray]) -> list[np.ndarray]:
    """Planes in one grey scale: 0 outside the brain and above 0 inside, even where intensities are negative."""
    planes = [np.nan_to_num(plane.astype(np.float32), posinf=0, neginf=0) for plane in planes]
    brain = np.concatenate([plane[plane != 0] for plane in planes])
    darkest, brightest = np.percentile(brain, (0.5, 99.8)) if brain.size else (0, 1)
    span = (brightest - darkest) or 1
    # Short of white, against which the outlines would fade.
    return [(np.clip(20 + 190 * (plane - darkest) / span, 1, 220) * (plane != 0)).astype(np.uint8) for plane in planes]


def _outlined(scan: Image.Image, tissues: np.ndarray, fill_opacity: float) -> Image.Image:
    """`scan` in colour, with each layer tinted and outlined. Oedema has no line against the core, to save clutter."""
    layer_of = np.zeros(len(Tissue), np.uint8)
    palette = [0, 0, 0]
    for layer, (_, colour, layer_tissues) in enumerate(LAYERS, start=1):
        layer_of[list(layer_tissues)] = layer
        palette += ImageColor.getrgb(colour)
    layers = layer_of[tissues]
    padded = np.pad(layers, 1)
    neighbours = np.stack([padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]])
    outline = np.where(tissues == Tissue.OEDEMA, neighbours == 0, neighbours != layers).any(axis=0)
    opacity = np.where(outline, np.uint8(255), np.uint8(255 * fill_opacity)) * (layers > 0)
    colours = Image.fromarray(layers)
    colours.putpalette(palette)
    return Image.composite(colours.convert("RGB"), scan.convert("RGB"), Image.fromarray(opacity))


def mark_sides(picture: Image.Image) -> None:
    """Letter the sides of the three planes."""
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(12)
    for tile, view in enumerate(VIEW_AXES):
        for mark, x in zip(SIDE_MARKS[view], (2 * MARGIN, TILE - 2 * MARGIN), strict=True):
            draw.text((tile * TILE + x, TILE - 12), mark, "#cbd5e1", font, anchor="mm")


def data_uri(picture: Image.Image) -> str:
    """The picture as a JPEG that a page can hold."""
    buffer = io.BytesIO()
    # Chroma subsampling would wash the colour out of one-pixel outlines.
    picture.save(buffer, "JPEG", quality=60, subsampling=0, optimize=True)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()
