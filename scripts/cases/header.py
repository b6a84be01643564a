"""What is known of an image file before its voxels are read, and the tag that marks our own outputs."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from ..brats import SCHEMES
from .grid import Grid

MAP = "map"


class Tag(NamedTuple):
    """`content` is a label scheme, or `MAP` for any other output; `checksum` is the voxels' CRC-32."""

    content: str
    checksum: int

    def __str__(self) -> str:
        return f"gliofuse {self.content} crc32={self.checksum:08x}"


def parse_tag(description: str) -> Tag | None:
    """The tag in a NIfTI header's `descrip`, if it holds one."""
    match = re.match(rf"gliofuse ({'|'.join([*SCHEMES, MAP])}) crc32=([0-9a-f]{{8}})", description)
    return Tag(match[1], int(match[2], 16)) if match else None


@dataclass(frozen=True)
class Header:
    """A file's grid, its number of volumes (1 for a 3D file), our tag, and what had to be assumed about the grid."""

    grid: Grid
    volumes: int
    tag: Tag | None = None
    doubt: str | None = None
