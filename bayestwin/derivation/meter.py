"""What a long derivation is doing, and how long it will take."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

import numpy as np

from bayestwin.errors import NotDerivable
from bayestwin.execution.progress import Progress, duration

# Nothing is shown of a derivation that is over in so many seconds, and then one line for as many.
_QUIET = 5.0
# A plan that would take longer is declined. No result depends on the clock in any other way.
_MOST_SECONDS = 1800.0
# So much work takes about two seconds, and the clock is read after each such part.
_PART = 2e9


class Meter:
    """It turns work, counted as in `Density.work`, into seconds at the rate seen so far."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._shown = progress, monotonic()
        self._left = 0.0
        self.start("Reading the model's structure", 0.0)

    def start(self, doing: str, work_left: float) -> None:
        """Begin a plan, whose work may have another rate than the last one's."""
        self._seconds = self._done = 0.0
        self.now(doing, work_left)

    def now(self, doing: str, work_left: float | None = None) -> None:
        self._doing, self._left = doing, self._left if work_left is None else work_left
        self._show()

    def counted(self, function: Callable[[np.ndarray], Any], work: float) -> Callable[..., Any]:
        """The function of rows, each of which takes this work. It gives an array or a tuple."""

        def in_parts(rows: np.ndarray) -> Any:
            found = []
            for part in np.array_split(rows, min(int(len(rows) * work / _PART), len(rows) - 1) + 1):
                with self.timing(len(part) * work):
                    found.append(function(part))
            if isinstance(found[0], tuple):
                return tuple(map(np.concatenate, zip(*found, strict=True)))
            return np.concatenate(found)

        return lambda rows: in_parts(rows) if len(rows) else function(rows)

    @contextmanager
    def timing(self, work: float) -> Iterator[None]:
        start = monotonic()
        yield
        self._seconds, self._done = self._seconds + monotonic() - start, self._done + work
        # A search that outlasts its estimate is not about to end.
        self._left = max(self._left - work, self._done / 10)
        self._show()

    def _show(self) -> None:
        left = self._left * self._seconds / self._done if self._done else 0.0
        if left > _MOST_SECONDS and self._seconds > 2 * _QUIET:
            raise NotDerivable(
                f"it would take about {duration(left)}, and the limit is {duration(_MOST_SECONDS)}"
            )
        if monotonic() > self._shown + _QUIET:
            self._shown = monotonic()
            self._progress(f"  {self._doing}" + f": about {duration(left)} left" * bool(left))
