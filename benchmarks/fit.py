"""Wall time and peak memory of `bayestwin fit`, each run in a fresh process.

Usage: python benchmarks/fit.py [ROWS...]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from bayestwin import examples

COLUMNS = 50
BLOCK = 10_000
COMMAND = [sys.executable, "-c", "from bayestwin.cli import main; main()", "fit", "--json"]


def run(arguments: list[str], n: int) -> tuple[float, float]:
    """Seconds and peak resident megabytes of one fit, which must use `n` observations."""
    start = time.perf_counter()
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status or json.loads(output)["n"] != n:
        sys.exit(f"fit {' '.join(arguments)} failed")
    return seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def write_table(path: Path, rows: int) -> None:
    """A response and 49 predictors to six decimals, in blocks to keep this process small."""
    rng = np.random.default_rng(0)
    names = ["y", *(f"x{k}" for k in range(1, COLUMNS))]
    with pyarrow.csv.CSVWriter(path, pa.schema(dict.fromkeys(names, pa.float64()))) as writer:
        for start in range(0, rows, BLOCK):
            block = rng.normal(size=(COLUMNS, min(BLOCK, rows - start)))
            block[0] += block[1:].sum(axis=0)
            writer.write_table(pa.table(list(block.round(6)), names))


def main() -> None:
    sizes = [int(rows) for rows in sys.argv[1:]] or [100_000, 1_000_000]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        examples.stack_loss().to_csv(path, index=False)
        for arguments in (
            ["gaussian", "--column", "loss"],
            ["regression", "--formula", "loss ~ ."],
        ):
            runs = [run([*arguments, "--data", str(path)], 21) for _ in range(5)]
            seconds, base = (statistics.median(values) for values in zip(*runs, strict=True))
            print(
                f"{arguments[0]}, 21 rows: {seconds:.2f} s (median of 5; target 2), {base:.0f} MB"
            )
        for rows in sizes:
            write_table(path, rows)
            seconds, peak = run(["regression", "--formula", "y ~ .", "--data", str(path)], rows)
            as_floats = rows * COLUMNS * 8 / 1e6
            print(
                f"regression, {rows:,} × {COLUMNS} ({path.stat().st_size / 1e6:.0f} MB of CSV): "
                f"{seconds:.1f} s, {peak:.0f} MB; above the small run, "
                f"{(peak - base) / as_floats:.1f} times the data as floats"
            )


if __name__ == "__main__":
    main()
