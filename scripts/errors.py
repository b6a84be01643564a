"""The one kind of error that users are meant to read."""


class GliofuseError(Exception):
    """A fault in what the user gave. The message names the file, what was found, what was expected and the remedy."""


def explanation(error: BaseException | None) -> str | None:
    """The message of the `GliofuseError` behind `error`, if any: MONAI wraps errors from configs and transforms."""
    while error is not None:
        if isinstance(error, GliofuseError):
            return str(error)
        error = error.__cause__
    return None
