"""The same tasks on Dask distributed.

A Dask worker hands each task to a process of its own, as a thread that hangs cannot be cut off.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import closing
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

import distributed

from bayestwin.errors import InputError, describe_error
from bayestwin.execution.packing import packed
from bayestwin.execution.processes import POLL_SECONDS, Slot
from bayestwin.execution.tasks import Crash, Task
from bayestwin.execution.versions import versions

# A wrong address is refused sooner than after Dask's own 30 s.
_CONNECT_SECONDS = 10
# How long a run waits while there is no worker. A shorter timeout holds instead, down to the least.
_WORKER_SECONDS, _LEAST_WORKER_SECONDS = 120, 10
# Enough to keep every worker fed, and few enough that the driver's memory stays flat.
_QUEUED_PER_THREAD = 2
_idle: list[Slot] = []


def run_on_cluster(
    tasks: Iterator[Task], address: str, timeout: float | None
) -> Iterator[tuple[Task, Any]]:
    patience = min(max(timeout or _WORKER_SECONDS, _LEAST_WORKER_SECONDS), _WORKER_SECONDS)
    with closing(_connect(address)) as client:
        sent: dict[distributed.Future[Any], Task] = {}
        finished: SimpleQueue[distributed.Future[Any]] = SimpleQueue()
        expected, staffed_at = versions(), time.monotonic()
        while True:
            threads = sum(client.nthreads().values())
            for task in islice(tasks, max(_QUEUED_PER_THREAD * max(threads, 1) - len(sent), 0)):
                # Packed, the model and its data pass through the scheduler unopened.
                future = client.submit(_run_task, packed(task.call), timeout, expected, pure=False)
                sent[future] = task
                future.add_done_callback(finished.put)
            if not sent:
                return
            if threads:
                staffed_at = time.monotonic()
            elif time.monotonic() - staffed_at > patience:
                # Dask itself would keep the tasks queued for ever.
                raise ConnectionError(
                    f"the Dask scheduler at {address} has had no workers for {patience:g} s; "
                    "start some, and go on with `resume`"
                )
            try:
                future = finished.get(timeout=POLL_SECONDS)
                result = future.result(timeout=patience)
            except Empty:
                continue
            except distributed.KilledWorker as error:
                result = Crash(describe_error(error))
            except TimeoutError:
                # The worker went with its result, and the task is queued again.
                future.add_done_callback(finished.put)
                continue
            yield sent.pop(future), result


def _connect(address: str) -> distributed.Client:
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from error
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError as error:
        client.close()
        raise InputError(f"the Dask scheduler at {address} has no workers") from error
    return client


def _run_task(call: Callable[[], Any], timeout: float | None, expected: dict[str, str]) -> Any:
    if conflict := version_conflict(expected):
        raise InputError(conflict)
    try:
        slot = _idle.pop()
    except IndexError:
        slot = Slot(threads=1)
    try:
        slot.timeout = timeout
        slot.start(Task((), call))
        while not slot.poll():
            wait([slot.future], POLL_SECONDS)
        return slot.result
    finally:
        _idle.append(slot)


def version_conflict(expected: dict[str, str]) -> str | None:
    """The results name the driver's versions, and pickled code runs on one Python only."""
    for package, own in versions().items():
        theirs = expected.get(package, own)
        parts = slice(2 if package == "python" else None)
        if own.split(".")[parts] != theirs.split(".")[parts]:
            return f"a worker has {package} {own}, and the driver {theirs}; make them the same"
    return None
