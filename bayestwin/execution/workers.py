"""Where tasks run: here, in worker processes, or on a cluster."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from bayestwin.errors import InputError, check_counts
from bayestwin.execution.tasks import Crash, Task, attempt

__all__ = ["Crash", "Task", "Workers", "attempt", "once", "usable_cores"]

# A worker keeps so many compiled engines, which bounds its memory.
_KEPT = 16
_made: dict[Hashable, Any] = {}


@dataclass(frozen=True, kw_only=True)
class Workers:
    """Where tasks run. `timeout` is the seconds that one task may take."""

    jobs: int = 1
    scheduler: str | None = None
    timeout: float | None = None

    def __post_init__(self) -> None:
        check_counts(jobs=(self.jobs, 1))
        if self.timeout is not None and not self.timeout > 0:
            raise InputError(f"`timeout` must be a positive number of seconds, not {self.timeout}")
        if self.scheduler is not None and find_spec("distributed") is None:
            raise InputError("`scheduler` needs Dask distributed; install bayestwin[dask]")

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Any]]:
        """Each task with its result or a `Crash`, as they finish. Bad input ends the run."""
        if self.scheduler is not None:
            from bayestwin.execution.cluster import run_on_cluster

            return run_on_cluster(iter(tasks), self.scheduler, self.timeout)
        if self.jobs == 1 and self.timeout is None:
            return ((task, attempt(task.call)) for task in tasks)
        from bayestwin.execution.processes import run_in_processes

        return run_in_processes(iter(tasks), self.jobs, self.timeout)


def once[T](key: Hashable, make: Callable[[], T]) -> T:
    """`make()` once in this process for tasks that share `key`: it is how models stay compiled."""
    if key not in _made:
        if len(_made) >= _KEPT:
            del _made[next(iter(_made))]
        _made[key] = make()
    return _made[key]


def usable_cores() -> int:
    import loky

    return int(loky.cpu_count())
