"""Run tasks here, or in worker processes whose death or hanging costs only their own task."""

from __future__ import annotations

import logging
import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from typing import Any

from threadpoolctl import threadpool_limits

from bayestwin.errors import InputError, describe_error
from bayestwin.validation.settings import check_counts

_KEPT = 16
_made: dict[Hashable, Any] = {}


@dataclass(frozen=True)
class Task:
    """`key` names the task within its run, and `call` does it."""

    key: tuple[str, ...]
    call: Callable[[], Any]


@dataclass(frozen=True)
class Crash:
    """What stands in for the result of a task that broke."""

    message: str


@dataclass(frozen=True, kw_only=True)
class Workers:
    """Where tasks run. `timeout` is the seconds that one task may take."""

    jobs: int = 1
    scheduler: str | None = None
    timeout: float | None = None

    def __post_init__(self) -> None:
        check_counts(jobs=(self.jobs, 1))
        if self.timeout is not None and not self.timeout > 0:
            raise InputError(f"--timeout must be a positive number of seconds, not {self.timeout}")

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Any]]:
        """Each task with its result or a `Crash`, as they finish. Bad input ends the run."""
        if self.jobs == 1 and self.timeout is None:
            return ((task, attempt(task.call)) for task in tasks)
        return _in_processes(iter(tasks), self.jobs, self.timeout)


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


def attempt(call: Callable[[], Any]) -> Any:
    # One BLAS thread everywhere: the thread count changes rounding, and so whole chains.
    with quietly(), threadpool_limits(1, "blas"):
        try:
            return call()
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            return Crash(describe_error(error))


@contextmanager
def quietly() -> Iterator[None]:
    """Keep standard output for results, and PyMC's running commentary out of the progress."""
    logging.disable(logging.WARNING)
    try:
        with redirect_stdout(sys.stderr), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(logging.NOTSET)


class _Process:
    """A pool of one, so that it can be killed without harm to any other task."""

    def __init__(self, threads: int) -> None:
        import loky

        single = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
        env = dict.fromkeys(single, "1") | {"OMP_NUM_THREADS": str(threads)}
        # loky would take compiled models for a leak, and start the worker afresh.
        env["LOKY_MAX_MEMORY_LEAK_SIZE"] = "4e9"
        self.pool = loky.ProcessPoolExecutor(
            1, initializer=_start_worker, initargs=(os.getpid(),), env=env
        )

    def start(self, task: Task) -> Future[Any]:
        self.task, self.started = task, time.monotonic()
        return self.pool.submit(attempt, task.call)

    def stop(self) -> None:
        self.pool.shutdown(wait=True, kill_workers=True)


def _start_worker(driver: int) -> None:
    os.dup2(2, 1)

    def end_with_driver() -> None:
        while os.getppid() == driver:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=end_with_driver, daemon=True).start()


def _in_processes(
    tasks: Iterator[Task], jobs: int, timeout: float | None
) -> Iterator[tuple[Task, Any]]:
    threads = max(usable_cores() // jobs, 1)
    idle: list[_Process] = []
    busy: dict[Future[Any], _Process] = {}
    try:
        while True:
            while len(busy) < jobs and (task := next(tasks, None)):
                process = idle.pop() if idle else _Process(threads)
                busy[process.start(task)] = process
            if not busy:
                return
            wait(busy, timeout=0.25, return_when=FIRST_COMPLETED)
            for future, process in list(busy.items()):
                late = timeout is not None and time.monotonic() - process.started > timeout
                if not (future.done() or late):
                    continue
                if not future.done():
                    result = Crash(f"cut off after {timeout:g} s")
                elif isinstance(error := future.exception(), InputError):
                    raise error
                else:
                    result = Crash(describe_error(error)) if error else future.result()
                del busy[future]
                if future.done() and not future.exception():
                    idle.append(process)
                else:
                    process.stop()
                yield process.task, result
    finally:
        for process in [*idle, *busy.values()]:
            process.stop()
