"""The optional packages, and how to get them."""

from importlib.util import find_spec

from ..errors import GliofuseError

PACKAGES = {"SimpleITK": "clinical", "pydicom": "clinical", "highdicom": "clinical", "deepbet": "strip"}
"""Each package's extra."""


def require_package(package: str, need: str, otherwise: str) -> None:
    """Refuse to go on without `package`. `need` names the file and the work, and `otherwise` is the way around it."""
    if find_spec(package) is None:
        raise GliofuseError(
            f"{need} needs {package}, which is not installed. Run `pip install {package}` "
            f"(it is part of the extra gliofuse[{PACKAGES[package]}]), or {otherwise}."
        )
