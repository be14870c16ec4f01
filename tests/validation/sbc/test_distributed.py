"""Fits in worker processes, on a Dask cluster on loopback, and in a run that is killed."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

# From the twenty-fifth on, a fit waits while the file `hold` exists, and names its parent process.
SUITE = """
import os
import time
from pathlib import Path

import numpy as np
import pymc as pm

import bayestwin as bt

HERE = Path(__file__).parent

with pm.Model() as model:
    pm.Normal("y", pm.Normal("m"), observed=pm.Data("y_data", np.zeros(3)))


def exact(model, *, draws, chains, seed):
    with (HERE / "started").open("a") as log:
        log.write(".")
        count = log.tell()
    if count >= 25 and (HERE / "hold").exists():
        (HERE / "waiting" / str(os.getppid())).touch()
    while count >= 25 and (HERE / "hold").exists():
        time.sleep(0.05)
    mean = model["y_data"].get_value().sum() / 4
    return {"m": np.random.default_rng(seed).normal(mean, 0.5, (chains, draws))}


cases = [bt.Case("mean", model, sampler=[exact])]
"""
RUN = "sbc suite.py --fits 55 --tolerance 2 --chains 1 --samples 100"


@contextmanager
def started(line, folder=None):
    process = subprocess.Popen([sys.executable, "-m", *line.split()], cwd=folder)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def wait_for(condition, process):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def cases_in(out):
    return json.loads(Path(out, "results.json").read_text())["cases"]


@pytest.fixture
def serial(command):
    """The results of a run in one process. The next run stops at its twenty-fifth fit."""
    Path("suite.py").write_text(SUITE)
    assert command(f"{RUN} --jobs 1 --out serial").code == 0
    Path("started").write_text("")
    Path("waiting").mkdir()
    Path("hold").touch()
    return cases_in("serial")


def waiting_under():
    return [int(path.name) for path in Path("waiting").iterdir()]


def test_a_killed_run_resumes_on_two_workers_to_the_serial_results(serial, command):
    with started(f"bayestwin {RUN} --jobs 1 --out killed") as run:
        wait_for(waiting_under, run)
    Path("hold").unlink()
    assert command(f"{RUN} --jobs 2 --out killed --resume").code == 0
    # Two tasks of ten fits had finished.
    assert len(Path("started").read_text()) == 25 + 35
    assert cases_in("killed") == serial


def test_a_cluster_that_loses_a_worker_gives_the_serial_results(serial, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("cluster")
    file = elsewhere / "scheduler.json"
    common = (
        "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0 "
        f"--scheduler-file {file.name}"
    )
    worker = f"dask worker {common} --nthreads 1 --no-nanny"
    with (
        started(f"dask scheduler {common} --port 0", elsewhere) as scheduler,
        started(worker, elsewhere) as first,
        started(worker, elsewhere) as second,
    ):
        address = json.loads(wait_for(lambda: file.exists() and file.read_text(), scheduler))
        with started(f"bayestwin {RUN} --scheduler {address['address']} --out cluster") as run:
            {first.pid: first, second.pid: second}[wait_for(waiting_under, run)[0]].kill()
            Path("hold").unlink()
            assert run.wait() == 0
    assert cases_in("cluster") == serial
