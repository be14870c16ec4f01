"""What a run shows while it works."""

import sys
from collections.abc import Callable
from math import ceil

Progress = Callable[[str], None]


def progress_to(shown: bool) -> Progress:
    return show_progress if shown else no_progress


def show_progress(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def no_progress(line: str) -> None:
    pass


def duration(seconds: float) -> str:
    return f"{ceil(seconds)} s" if seconds < 120 else f"{round(seconds / 60)} min"
