"""The verdict on default fits of real models, as they are and with a planted fault.

A fit with clean diagnostics should pass. With one random element shifted by 0.5 sds, or narrowed
by 25%, it should fail and name that element. The reference is found once for each model.

Usage: python benchmarks/ordinary_fits.py [--seeds N] [--fits FOLDER] FILE.py...
The fits are kept in FOLDER, and those that it holds already are not made again.
"""

import argparse
import runpy
from collections import Counter
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pymc as pm
import xarray as xr

import bayestwin as bt
from bayestwin.execution.state import quietly, reproducibly
from bayestwin.validation.references.search import with_reference
from bayestwin.validation.settings import SUPPLIED_TOLERANCE, Settings
from bayestwin.validation.targets import cases_from


def default_fit(file: Path, seed: int, folder: Path) -> xr.DataTree:
    stored = folder / f"{file.stem}{f'-{seed}' if seed else ''}.nc"
    if not stored.exists():
        model = runpy.run_path(str(file))["model"]
        options = {"chains": 4, "cores": 1, "random_seed": seed, "progressbar": False}
        fit = (
            pm.sample(model=model, **options)
            if isinstance(model, pm.Model)
            else model.fit(**options)
        )
        groups = {name: fit[name].to_dataset() for name in ("posterior", "sample_stats")}
        xr.DataTree.from_dict(groups).to_netcdf(stored)
    return xr.load_datatree(stored)


def planted(fit: xr.DataTree, name: str, at: int, fault: str) -> xr.DataTree:
    posterior = fit["posterior"].to_dataset().copy(deep=True)
    x = posterior[name].values.reshape(*posterior[name].shape[:2], -1)[..., at]
    x += 0.5 * x.std() if fault == "shifted" else 0.25 * (x.mean() - x)
    faulty = fit.copy()
    faulty["posterior"] = posterior
    return faulty


def measure(file: Path, seeds: int, folder: Path) -> None:
    with quietly(), reproducibly():
        case = with_reference(cases_from(file)[0], Settings(tolerance=SUPPLIED_TOLERANCE))
    if case.reference is None or not case.reference.marginals:
        print(f"| {file.stem} | no twin |", flush=True)
        return
    counts: Counter[str] = Counter()
    remarks = []
    for seed in range(seeds):
        with quietly():
            fit = default_fit(file, seed, folder)
        result = bt.validate(case, draws=fit, progress=False)
        diagnostics, posterior = result.cases[0].checks
        state = "clean" if diagnostics.verdict == "pass" else "poor"
        counts.update(
            [state, f"{state} {result.verdict}", "neck"][: 2 + ("neck" in posterior.message)]
        )
        if result.verdict != "pass":
            remarks.append(
                f"seed {seed}, {result.verdict}: {diagnostics.message}. {posterior.message}"
            )
        # A variable first, so that a long vector does not crowd out the hyperparameters.
        rng, judged = np.random.default_rng(seed), {p.name for p in posterior.parameters}
        free = [p for p in case.density.parameters if not p.discrete and p.name in fit["posterior"]]
        variable = free[rng.integers(len(free))]
        at = rng.choice([at for at, name in enumerate(variable.elements) if name in judged])
        for fault in ("shifted", "narrowed"):
            found = bt.validate(case, draws=planted(fit, variable.name, at, fault), progress=False)
            message = found.cases[0].checks[-1].message
            if found.verdict == "fail" and variable.elements[at] in message:
                counts[fault] += 1
            else:
                remarks.append(f"seed {seed}, {variable.elements[at]} {fault}: {message}")
    columns = "clean", "clean pass", "poor", "poor fail", "neck", "shifted", "narrowed"
    print(f"| {file.stem} | {seeds} | {' | '.join(str(counts[each]) for each in columns)} |")
    print(*(f"    {remark}\n" for remark in remarks), sep="", end="", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--fits", type=Path)
    arguments = parser.parse_args()
    print("| Model | Fits | Clean | pass | Poor | fail | Neck | Shift named | Narrowing named |")
    for each in arguments.files:
        measure(each, arguments.seeds, arguments.fits or Path(mkdtemp()))
