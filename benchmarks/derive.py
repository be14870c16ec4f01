"""Accuracy, time and memory of `bayestwin derive`, each run in a fresh process with a cold cache.

`models` takes those in the folder `models` beside BAYESTWIN_REFERENCE_DATA, with the values of its
values.json. `growth` takes two mixed models at 30 groups and at ten times as many.

Usage: python benchmarks/derive.py [models | growth] [NAME...]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any


def derived(source: str) -> tuple[dict[str, Any], str]:
    """The command's JSON for a model file with this text, and its wall time and peak memory."""
    with tempfile.TemporaryDirectory() as cache:
        (path := Path(cache) / "model.py").write_text(source)
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-m", "bayestwin", "derive", str(path), "--json"],
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTENSOR_FLAGS": f"base_compiledir={cache}"},
        )
        assert process.stdout
        result, usage = json.load(process.stdout), os.wait4(process.pid, 0)[2]
    return result, f"{time.perf_counter() - start:.0f} s, {usage.ru_maxrss / 2**20:.2f} GB"


def models(names: list[str]) -> None:
    folder = Path(os.environ["BAYESTWIN_REFERENCE_DATA"]).parent / "models"
    values = json.loads((folder / "values.json").read_text())
    for name in names or values:
        path = folder / f"{name}.py"
        source = path.read_text()
        (result, cost), known = derived(f"__file__ = {str(path)!r}\n{source}"), values[name]
        if "reason" in result:
            print(f"{name}: {cost}, declined: {result['reason']}", flush=True)
            continue
        worst = max(
            abs(result["posterior"][parameter][moment] - value) / pair[1]
            for parameter, pair in known["mean_and_sd"].items()
            for moment, value in zip(("mean", "sd"), pair, strict=True)
        )
        print(
            f"{name}: {cost}, log evidence off by "
            f"{result['log_evidence'] - known['log_evidence']:+.4f} (se {result['se']:.4f}, the "
            f"reference's {known['se']}), moments by {worst:.4f} sds",
            flush=True,
        )


def growth(names: list[str]) -> None:
    for name in names or ["random_slopes", "logistic_groups"]:
        for groups in (30, 300):
            result, cost = derived(
                f"from bayestwin.models import applied\nmodel = applied.{name}({groups})"
            )
            print(f"{name}, {groups:,} groups: {cost}, se {result['se']:.4f}", flush=True)


if __name__ == "__main__":
    {"models": models, "growth": growth}[sys.argv[1] if sys.argv[1:] else "models"](sys.argv[2:])
