"""Wall and CPU time of `bayestwin lectures` on two workers, in a fresh process.

Usage: python benchmarks/lectures.py [DIR]      (DIR keeps the page)
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET_SECONDS = 300


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        out = sys.argv[1] if sys.argv[1:] else scratch
        command = [sys.executable, "-m", "bayestwin", "lectures", "--jobs", "2", "--json"]
        start = time.perf_counter()
        ran = subprocess.run([*command, "--out", out], stdout=subprocess.PIPE, check=True)
        seconds, used = time.perf_counter() - start, os.times()
        megabytes = (Path(out) / "lectures.html").stat().st_size / 1e6
    result = json.loads(ran.stdout)
    print(
        f"{len(result['sections'])} sections, {len(result['validation']['cases'])} cases: "
        f"{result['verdict']} in {seconds:.0f} s (target {TARGET_SECONDS}), "
        f"{used.children_user + used.children_system:.0f} s of CPU, a page of {megabytes:.1f} MB"
    )


if __name__ == "__main__":
    main()
