"""The version of the bundle and of the package."""

VERSION = "0.1.0"
