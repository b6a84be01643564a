"""Measurements of accuracy, as Markdown tables. docs/experiments.md has the methods."""
