"""Stacking DICOM slices into series, and finding where a series' voxels lie."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from nibabel.affines import from_matvec

from ..cases import Grid, Source
from ..cases.grid import require_sane_grid
from ..errors import GliofuseError
from .dicom_files import DicomSlice
from .privacy import scrubbed

_LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
_SLACK = 0.1
"""How far a slice may lie from its place in an even stack, as a share of the step between slices."""
_EXPORT_AGAIN = "Export the whole series again."


@dataclass(frozen=True)
class Series:
    """Parallel slices of one contrast. `label` is the series' number, with a letter where that is not unique.

    `siblings` counts the slices of the whole DICOM series, which may also hold another echo or a localiser.
    """

    label: str
    slices: tuple[DicomSlice, ...]
    siblings: int

    @property
    def first(self) -> DicomSlice:
        """The slice that speaks for all."""
        return self.slices[0]

    @property
    def title(self) -> str:
        """Such as `series 5 "AX T2"`."""
        return f'series {self.label} "{scrubbed(self.first.description, self.first.identity)}"'

    def as_source(self) -> Source:
        """The series as a case's sequence, with its slices in order. One that is no whole volume is refused."""
        taken = Counter(each.path for each in self.slices)
        if "MOSAIC" in self.first.image_type or any(taken[each.path] != each.frames for each in self.slices):
            raise GliofuseError(
                f"{self._source()}: its file holds a mosaic, several echoes or frames without a place, but a plain "
                "stack of slices is needed. Export it as classic DICOM, or convert the exam to NIfTI with dcm2niix."
            )
        if self.first.images_in_acquisition > self.siblings:
            raise GliofuseError(
                f"{self._source()}: slices are missing: there are {self.siblings}, but their headers announce "
                f"{self.first.images_in_acquisition:.0f}. {_EXPORT_AGAIN}"
            )
        ordered = in_order(self.slices)
        grid_of(self._source(), ordered)
        return self._source(ordered)

    def _source(self, ordered: Sequence[DicomSlice] = ()) -> Source:
        files = tuple(dict.fromkeys(each.path for each in ordered))
        return Source(common_folder(self.slices), slices=files, title=self.title)


def in_order(slices: Sequence[DicomSlice]) -> list[DicomSlice]:
    """Parallel slices, along their normal."""
    normal = slices[0].normal
    return sorted(slices, key=lambda each: float(normal @ each.position))


def common_folder(slices: Iterable[DicomSlice]) -> Path:
    """The deepest folder that holds all of `slices`."""
    return Path(os.path.commonpath({each.path.parent for each in slices}))


def stack(slices: Iterable[DicomSlice]) -> list[Series]:
    """The series among one exam's slices, by number. A second copy of a file is left out."""
    distinct = {(each.series_uid, each.instance_uid, each.frame, repr(each.position)): each for each in slices}.values()
    stacks: dict[str, list[list[DicomSlice]]] = defaultdict(list)
    for one in distinct:
        candidates = stacks[one.series_uid]
        if alike := next((each for each in candidates if _belong_together(each[0], one)), None):
            alike.append(one)
        else:
            candidates.append([one])

    by_number: dict[int, list[list[DicomSlice]]] = defaultdict(list)
    for each in (each for candidates in stacks.values() for each in candidates):
        by_number[0 if math.isnan(each[0].series_number) else int(each[0].series_number)].append(each)
    sizes = Counter(each.series_uid for each in distinct)
    return [
        Series(f"{number}{_letters(index) if len(rivals) > 1 else ''}", tuple(each), sizes[each[0].series_uid])
        for number, rivals in sorted(by_number.items())
        for index, each in enumerate(sorted(rivals, key=lambda each: (each[0].series_uid, each[0].echo_time)))
    ]


def grid_of(source: Source, slices: Sequence[DicomSlice]) -> Grid:
    """The (columns, rows, slices) grid of slices in order along their normal, which must be evenly spaced."""
    first, positions = slices[0], np.array([each.position for each in slices])
    if (
        len(slices) < 2
        or not np.isfinite([*positions.flat, *first.orientation, *first.pixel_spacing, *first.size]).all()
    ):
        raise GliofuseError(
            f"{source}: is no stack of slices that each have a position, an orientation and a pixel size. "
            "Choose another series, or export this one with those tags."
        )
    _require_even_steps(source, positions, first.slice_spacing)
    in_plane = np.reshape(first.orientation, (2, 3)).T * first.pixel_spacing
    step = (positions[-1] - positions[0]) / (len(slices) - 1)
    affine = _LPS_TO_RAS @ from_matvec(np.column_stack([in_plane, step]), positions[0])
    grid = Grid((*map(int, first.size), len(slices)), affine)
    require_sane_grid(source.path, grid)
    return grid


def _require_even_steps(source: Source, positions: np.ndarray, announced_step: float) -> None:
    steps = np.linalg.norm(np.diff(positions, axis=0), axis=1)
    if steps.min() < 0.01:
        raise GliofuseError(
            f"{source}: has several images at one place, as a time series does, but one volume is needed. "
            "Choose another series, or export one time point."
        )
    strays = np.linalg.norm(positions - np.linspace(positions[0], positions[-1], len(positions)), axis=1)
    if strays.max() > _SLACK * steps.min():
        raise GliofuseError(
            f"{source}: slices are missing or unevenly spaced: after slice {steps.argmax() + 1} of {len(positions)} "
            f"comes a step of {steps.max():.2f} mm, and elsewhere one of {steps.min():.2f} mm. {_EXPORT_AGAIN}"
        )
    if round(steps.mean(), 1) == round(2 * announced_step, 1):
        raise GliofuseError(
            f"{source}: every other slice is missing: they lie {steps.mean():.2f} mm apart, but their headers "
            f"announce {announced_step:.2f} mm. {_EXPORT_AGAIN}"
        )


def _belong_together(a: DicomSlice, b: DicomSlice) -> bool:
    shapes = [(*each.size, *each.pixel_spacing, *each.orientation) for each in (a, b)]
    return (
        a.image_type == b.image_type
        and bool(np.isclose(a.echo_time, b.echo_time, rtol=0.1, equal_nan=True))
        and np.allclose(shapes[0], shapes[1], atol=1e-3, equal_nan=True)
    )


def _letters(index: int) -> str:
    """a to z, then aa, ab and so on."""
    return (_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("a") + index % 26)
