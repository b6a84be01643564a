"""The one kind of error that users are meant to read."""


class GliofuseError(Exception):
    """A fault in what the user gave. The message names the file, what was found, what was expected and the remedy."""


class CasesFailedError(GliofuseError):
    """Some cases of a batch failed. The others are finished, and `results` has an entry for every case."""

    def __init__(self, message: str, results: list[dict]) -> None:
        super().__init__(message)
        self.results = results


def user_error(error: BaseException | None) -> GliofuseError | None:
    """The `GliofuseError` behind `error`, if any: MONAI wraps errors from configs and transforms in its own."""
    while error is not None and not isinstance(error, GliofuseError):
        error = error.__cause__
    return error


def explained(error: Exception) -> str:
    """Why a case failed: our own message if there is one, or else the deepest cause."""
    cause: BaseException = error
    while cause.__cause__ is not None:
        cause = cause.__cause__
    return str(user_error(error) or f"{type(cause).__name__}: {cause}")
