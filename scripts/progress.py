"""Progress with the time left: a bar on a terminal, and plain lines in a log."""

import time

from tqdm import tqdm

from .messages import is_speaker, say


class Progress:
    """Shows how much of a job is done. `done` is the share from 0 to 1 that an earlier run did."""

    def __init__(self, title: str, done: float = 0.0) -> None:
        self._began, self._done_before, self._done = time.monotonic(), done, done
        layout = "{desc} {percentage:3.0f}%|{bar}| {unit}"
        self._bar = tqdm(
            desc=title, total=1, unit="", bar_format=layout, leave=False, disable=None if is_speaker() else True
        )

    def advance(self, done: float) -> None:
        """Move on to the share `done`."""
        self._done = done
        self._bar.unit = self._time_left()
        self._bar.update(min(done, 1) - self._bar.n)

    def note(self, line: str) -> None:
        """Print a line that stays. In a log, it also tells the time left."""
        say(f"{line}  [{self._time_left()}]" if self._bar.disable and self._done < 1 else line)

    def close(self) -> None:
        """Take the bar away."""
        self._bar.close()

    def _time_left(self) -> str:
        pace = (time.monotonic() - self._began) / max(self._done - self._done_before, 1e-9)
        return f"{tqdm.format_interval(pace * (1 - self._done))} left"
