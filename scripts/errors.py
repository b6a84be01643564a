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


def deepest_cause(error: BaseException) -> BaseException:
    """The error at the bottom of a chain of `raise ... from`."""
    return error if error.__cause__ is None else deepest_cause(error.__cause__)


def explained(error: Exception) -> str:
    """Why something failed: our own message if there is one, or else the deepest cause."""
    cause = deepest_cause(error)
    if is_lack_of_memory(cause):
        return f"Out of memory ({cause}). Use a device with more, or in training a smaller --batch_size."
    return str(user_error(error) or f"{type(cause).__name__}: {cause}")


def is_lack_of_memory(error: BaseException) -> bool:
    """PyTorch's own class is told by its name, so that this module need not load PyTorch."""
    return isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError"
