"""Batches on several cores. NumPy releases the interpreter while it works on an array."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from bayestwin.execution.workers import usable_cores

# More threads than this would only wait for the interpreter.
_MOST_THREADS = 4


def in_threads[T, R](
    function: Callable[[T], R], items: Iterable[T], *, is_warm: bool = False
) -> list[R]:
    """The first item is done alone, as it builds the graphs that the others share, unless warm."""
    items, alone = list(items), 0 if is_warm else 1
    cores = min(usable_cores(), _MOST_THREADS)
    quiet = np.errstate(all="ignore")(function)
    done = list(map(quiet, items[: alone if len(items) > alone + 1 and cores > 1 else None]))
    if len(done) < len(items):
        with ThreadPoolExecutor(cores) as pool:
            done += pool.map(quiet, items[alone:])
    return done
