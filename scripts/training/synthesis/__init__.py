"""New cases made from a cohort's own: another shape of head, another tumour, another scanner."""

from .recipe import Synthesis

__all__ = ["Synthesis"]
