"""Wall time of the commands as a user runs them, each in a fresh process.

Usage: python benchmarks/commands.py [start] [quick] [workers]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

COMMAND = [sys.executable, "-m", "bayestwin"]


def seconds(arguments: list[str], cores: int | None = None, **env: str) -> float:
    def hold_to_cores() -> None:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])

    start = time.perf_counter()
    subprocess.run(
        arguments,
        check=True,
        stdout=subprocess.DEVNULL,
        env=os.environ | env,
        preexec_fn=hold_to_cores,
    )
    return time.perf_counter() - start


def start(folder: Path) -> None:
    lines = {"import": [sys.executable, "-c", "import bayestwin"], "--help": [*COMMAND, "--help"]}
    lines["validate --help"] = [*COMMAND, "validate", "--help"]
    for name, line in lines.items():
        print(f"{name}: {median(seconds(line) for _ in range(9)):.2f} s (median of 9)")


def quick(folder: Path) -> None:
    for cache in ("cold", "warm"):
        line = [*COMMAND, "validate", "--out", str(folder / cache)]
        took = seconds(line, cores=2, PYTENSOR_FLAGS=f"base_compiledir={folder / 'cache'}")
        print(f"validate, {cache} compile cache: {took:.0f} s", flush=True)


def workers(folder: Path) -> None:
    """Run `bayestwin validate full` before this, so that neither side has to fill the cache."""
    took, cases = {}, {}
    for jobs in (2, 1):
        out = folder / str(jobs)
        line = [*COMMAND, "validate", "full", "--jobs", str(jobs), "--out", str(out)]
        took[jobs] = seconds(line, cores=jobs)
        cases[jobs] = [
            check | {"ess_per_second": None}
            for case in json.loads((out / "results.json").read_text())["cases"]
            for check in case["checks"]
        ]
        print(f"full, --jobs {jobs} on as many cores: {took[jobs]:.0f} s", flush=True)
    same = sum(a == b for a, b in zip(cases[1], cases[2], strict=True))
    print(f"{took[1] / took[2]:.2f} times as fast; {same} of {len(cases[1])} checks are identical")


PARTS: dict[str, Callable[[Path], None]] = {"start": start, "quick": quick, "workers": workers}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as temporary:
            PARTS[part](Path(temporary))
