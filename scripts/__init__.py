"""Glioma segmentation in four-sequence MRI."""
