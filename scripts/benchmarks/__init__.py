"""Benchmarks: each module is a command that times one part of gliofuse beside its peer."""
