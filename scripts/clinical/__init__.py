"""The stage that makes a hospital's exam like a BraTS case. `docs/clinical.md` describes it from the user's side.

SimpleITK, pydicom, highdicom and deepbet are optional, and are imported only when an exam needs them.
"""

from .dicom_exams import DicomFinder
from .dicom_seg import encode_seg, require_seg_writer
from .stage import PreparedExam, prepare_exam

__all__ = ["DicomFinder", "PreparedExam", "encode_seg", "prepare_exam", "require_seg_writer"]
