"""Pictures by which a person can check a clinical exam's registration and skull stripping."""

from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageColor
from scipy import ndimage

from .planes import data_uri, mark_sides, windowed

LINE_COLOURS = {"brain": "#22c55e", "edges": "#ff8a1f"}
_EDGE_BLUR_PIXELS = 1.8
_EDGE_PERCENTILE = 88


def draw_alignment(planes: Mapping[str, np.ndarray]) -> dict[str, str]:
    """For each sequence, the data URI of its planes under the brain's outline and the edges of the T1c, which is first.

    `planes` has (views, rows, columns) for each sequence, and the brain's mask in that shape as "brain".
    """
    brain = np.hstack(list(planes["brain"]))
    names = sorted((name for name in planes if name != "brain"), key=lambda name: name != "t1c")
    greys = {name: np.hstack(windowed(list(planes[name]))) for name in names}
    lines = {"brain": brain & ~ndimage.binary_erosion(brain), "edges": _edges(greys[names[0]], brain)}
    pictures = {}
    for name, grey in greys.items():
        pixels = np.stack([grey] * 3, axis=-1)
        for line, where in lines.items():
            pixels[where] = ImageColor.getrgb(LINE_COLOURS[line])
        picture = Image.fromarray(pixels)
        mark_sides(picture)
        pictures[name] = data_uri(picture)
    return pictures


def _edges(grey: np.ndarray, brain: np.ndarray) -> np.ndarray:
    """Thin lines along the steepest changes of brightness well inside the brain, such as the ventricles' walls."""
    slope = np.stack(np.gradient(ndimage.gaussian_filter(grey.astype(np.float32), _EDGE_BLUR_PIXELS)))
    steepness = np.hypot(*slope)
    uphill, here = slope / np.maximum(steepness, 1e-6), np.indices(grey.shape)
    beside = [ndimage.map_coordinates(steepness, here + side * uphill, order=1) for side in (-1, 1)]
    inside = ndimage.binary_erosion(brain, iterations=6)
    if not inside.any():
        return inside
    return (
        inside & (steepness >= np.maximum(*beside)) & (steepness > np.percentile(steepness[inside], _EDGE_PERCENTILE))
    )
