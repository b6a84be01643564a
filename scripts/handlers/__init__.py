"""Ignite handlers. Each module is named in full by the configs, so that inference imports nothing of training."""
