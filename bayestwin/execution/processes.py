"""Worker processes on this machine, whose death or hanging costs only their own task."""

from __future__ import annotations

import multiprocessing
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from typing import Any

import loky

from bayestwin.errors import InputError, describe_error
from bayestwin.execution.packing import packed, to_bytes
from bayestwin.execution.tasks import Crash, Task, attempt

# A timeout is noticed this soon.
POLL_SECONDS = 0.25
_starting = threading.Lock()


class Slot:
    """One process that takes a task at a time, and is replaced when it dies or hangs."""

    future: Future[Any]

    def __init__(self, threads: int, timeout: float | None = None) -> None:
        self.timeout = timeout
        self._pool: loky.ProcessPoolExecutor | None = None
        single = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
        self._env = dict.fromkeys(single, "1") | {"OMP_NUM_THREADS": str(threads)}
        # loky would take compiled models for a leak, and start the worker afresh.
        self._env["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1e15"

    def start(self, task: Task, *, again: bool = False) -> None:
        self.task, self._again, self._started = task, again, time.monotonic()
        self._pool = self._pool or loky.ProcessPoolExecutor(
            1, initializer=_start_worker, initargs=(os.getpid(),), env=self._env
        )
        try:
            with _not_as_a_daemon():
                self.future = self._pool.submit(_attempt_packed, packed(task.call))
        except Exception as error:
            self.future = Future()
            self.future.set_exception(error)

    def poll(self) -> bool:
        """Whether the task has ended. If so, `result` holds what it gave, or a `Crash`."""
        if not self.future.done():
            if self.timeout is None or time.monotonic() - self._started < self.timeout:
                return False
            self.stop()
            self.result = Crash(f"cut off after {self.timeout:g} s")
        elif (error := self.future.exception()) is None:
            self.result = pickle.loads(self.future.result())
        elif isinstance(error, InputError):
            raise error
        elif isinstance(error, loky.BrokenProcessPool):
            self.stop()
            # One death may be the machine's doing; a second is the task's.
            if not self._again:
                self.start(self.task, again=True)
                return False
            self.result = Crash(f"its worker died twice ({describe_error(error)})")
        else:
            self.result = Crash(describe_error(error))
        return True

    def stop(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(wait=True, kill_workers=True)
            self._pool = None


@contextmanager
def _not_as_a_daemon() -> Iterator[None]:
    """A daemon, such as a Dask worker, may start no process. Ours end with their parent."""
    process = multiprocessing.current_process()
    with _starting:
        was_daemon, process.daemon = process.daemon, False
        try:
            yield
        finally:
            process.daemon = was_daemon


def _attempt_packed(call: Callable[[], Any]) -> bytes:
    return to_bytes(attempt(call))


def _start_worker(driver: int) -> None:
    os.dup2(2, 1)
    # Ctrl-C is the driver's to handle: here it would be recorded as the task's own error.
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def end_with_driver() -> None:
        while os.getppid() == driver:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=end_with_driver, daemon=True).start()


def run_in_processes(
    tasks: Iterator[Task], jobs: int, timeout: float | None
) -> Iterator[tuple[Task, Any]]:
    slots = [Slot(max(loky.cpu_count() // jobs, 1), timeout) for _ in range(jobs)]
    busy: list[Slot] = []
    try:
        while True:
            for slot in slots:
                if slot not in busy and (task := next(tasks, None)):
                    slot.start(task)
                    busy.append(slot)
            if not busy:
                return
            wait([slot.future for slot in busy], POLL_SECONDS, FIRST_COMPLETED)
            for slot in [slot for slot in busy if slot.poll()]:
                busy.remove(slot)
                yield slot.task, slot.result
    finally:
        for slot in slots:
            slot.stop()
