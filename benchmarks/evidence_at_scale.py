"""SMC on the reference models, which have 3 to 900 parameters: accuracy, time and coverage.

Usage: python benchmarks/evidence_at_scale.py accuracy|coverage [MODEL...]

The models are in `../models` from the folder that BAYESTWIN_REFERENCE_DATA names.
"""

import json
import logging
import os
import resource
import sys
import time
from math import hypot
from pathlib import Path

import numpy as np

import bayestwin as bt
from bayestwin.density.languages import density_of
from bayestwin.execution.progress import no_progress
from bayestwin.execution.state import reproducibly
from bayestwin.marginal_likelihood.estimation import estimator_of
from bayestwin.marginal_likelihood.options import EvidenceOptions
from bayestwin.validation.model_file import load_model

FOLDER = Path(os.environ["BAYESTWIN_REFERENCE_DATA"]).parent / "models"
VALUES = json.loads((FOLDER / "values.json").read_text())
SEEDS, COVERED = range(1, 21), ("pumps", "cbpp", "radon", "sleepstudy", "nile")


def accuracy(*names: str) -> None:
    """The memory is the peak of the process so far. insteval is large, so it must be named."""
    print("| Model | Parameters | Start | Error | se | Reliable | Seconds | CPU s | MB |")
    for name in names or sorted(set(VALUES) - {"insteval"}):
        clock, cpu = time.monotonic(), time.process_time()
        (found,) = bt.evidence(FOLDER / f"{name}.py", method="smc", progress=False).models
        print(
            f"| {name} | {found.parameters} | {found.start} "
            f"| {found.log_evidence - VALUES[name]['log_evidence']:+.3f} | {found.se:.3f} "
            f"| {'yes' if found.reliable else ' '.join(found.warnings)} "
            f"| {time.monotonic() - clock:.0f} | {time.process_time() - cpu:.0f} "
            f"| {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} |",
            flush=True,
        )


@reproducibly()
def coverage(*names: str) -> None:
    """As `evidence` does it, but compiled once for all seeds. Each seed shows on standard error."""
    print("| Model | Seeds | Covered by ± 1.96 se | Reliable | Mean error | Largest error |")
    for name in names or COVERED:
        density = density_of(load_model(FOLDER / f"{name}.py"))
        estimator, rows = estimator_of(density, EvidenceOptions(method="smc")), []
        for seed in SEEDS:
            found = estimator((seed, 0), no_progress)
            error = found.log_evidence - VALUES[name]["log_evidence"]
            codes = [reason.code for reason in found.reasons]
            print(name, seed, f"{error:+.4f} {found.se:.4f}", *codes, file=sys.stderr, flush=True)
            rows.append(
                (error, abs(error) <= 1.96 * hypot(found.se, VALUES[name]["se"]), not codes)
            )
        errors, covered, reliable = np.transpose(rows)
        print(
            f"| {name} | {len(rows)} | {covered.sum():.0f} | {reliable.sum():.0f} "
            f"| {errors.mean():+.4f} | {abs(errors).max():.4f} |",
            flush=True,
        )


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    {"accuracy": accuracy, "coverage": coverage}[sys.argv[1]](*sys.argv[2:])
