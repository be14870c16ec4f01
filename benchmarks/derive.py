"""The twin of each real model beside its default fit, each in a fresh process with a cold cache.

The models are those in the folder `models` beside BAYESTWIN_REFERENCE_DATA, with the values of its
values.json.

`models`    CPU seconds of the fit, `derive` and `validate --draws`, and the twin's errors.
            A fit is stopped after 200 s. The last columns are the time to that effective size.
`coverage`  How often, over 20 seeds, the stated 95% interval holds the pooled log evidence.
`laplace`   The error of Laplace's method, with the scales integrated as in INLA.
`growth`    The time for a volatility and a crossed logistic model, and for ten times their data.

Usage: python benchmarks/derive.py models|coverage|laplace|growth [NAME...]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import arviz_stats
import numpy as np
import xarray as xr

from bayestwin.density.languages import density_of
from bayestwin.derivation import derive
from bayestwin.derivation.deriving import plans_for
from bayestwin.derivation.meter import Meter
from bayestwin.derivation.outer import Outer
from bayestwin.derivation.rules.rule import rules_of
from bayestwin.execution.progress import no_progress
from bayestwin.validation.model_file import load_model

FOLDER = Path(os.environ["BAYESTWIN_REFERENCE_DATA"]).parent / "models"
VALUES = json.loads((FOLDER / "values.json").read_text())
FIT = """
import resource, runpy, sys, pymc, xarray
resource.setrlimit(resource.RLIMIT_CPU, (200, 200))
fit = pymc.sample(model=runpy.run_path(sys.argv[1])["model"], chains=4, random_seed=0, quiet=True)
groups = {name: fit[name].to_dataset() for name in ("posterior", "sample_stats")}
xarray.DataTree.from_dict(groups).to_netcdf(sys.argv[2])
"""
GROWING = {
    "volatility": """
steps = 200 * times
y = rng.normal(0, np.exp(signal.lfilter([0.2], [1, -0.95], rng.normal(size=steps)) / 2))
with pm.Model() as model:
    rho, sd = pm.Beta("rho", 20, 1.5), pm.HalfNormal("sd", 0.5)
    h = pm.AR("h", [rho], sd, init_dist=pm.Normal.dist(), shape=steps)
    pm.Normal("y", 0, pm.math.exp((pm.Normal("mu") + h) / 2), observed=y)
""",
    "crossed": """
from bayestwin.models import applied
model = applied.crossed_choices(60 * times, 24)
""",
}


@dataclass
class Run:
    output: str
    cpu: float
    wall: float
    gigabytes: float


def fresh(*arguments: object) -> Run:
    with tempfile.TemporaryDirectory() as cache:
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            cwd=cache,
            env=os.environ | {"PYTENSOR_FLAGS": f"base_compiledir={cache}"},
        )
        assert process.stdout
        output, usage = process.stdout.read(), os.wait4(process.pid, 0)[2]
    cpu, wall = usage.ru_utime + usage.ru_stime, time.perf_counter() - start
    return Run(output, cpu, wall, usage.ru_maxrss / 2**20)


def models(names: list[str], scratch: Path) -> None:
    print(
        "| Model | Rules | Error | se | Moments | Wall | GB | Fit | derive | validate "
        "| Diagnostics, posterior | To 10,000: fit | twin |"
    )
    for name in names or VALUES:
        path, stored, known = FOLDER / f"{name}.py", scratch / f"{name}.nc", VALUES[name]
        derived = fresh("-m", "bayestwin", "derive", path, "--json")
        if "reason" in (twin := json.loads(derived.output)):
            print(f"| {name} | declined in {derived.cpu:.0f} s: {twin['reason']}", flush=True)
            continue
        worst = max(
            abs(twin["posterior"][parameter][moment] - value) / pair[1]
            for parameter, pair in known["mean_and_sd"].items()
            for moment, value in zip(("mean", "sd"), pair, strict=True)
        )
        print(
            f"| {name} | {', '.join(step['rule'] for step in twin['steps'])} "
            f"| {twin['log_evidence'] - known['log_evidence']:+.4f} | {twin['se']:.4f} "
            f"| {worst:.4f} | {derived.wall:.0f} | {derived.gigabytes:.1f} ",
            end="",
            flush=True,
        )
        fit = fresh("-c", FIT, path, stored)
        if not stored.exists():
            print(f"| over {fit.cpu:.0f} | {derived.cpu:.1f} |", flush=True)
            continue
        judged = fresh("-m", "bayestwin", "validate", path, "--draws", stored, "--json")
        draws, result = xr.load_datatree(stored), json.loads(judged.output)
        size = float(arviz_stats.ess(draws).dataset.min().to_dataarray().min())
        verdicts = ", ".join(check["verdict"] for check in result["cases"][0]["checks"])
        print(
            f"| {fit.cpu:.0f} | {derived.cpu:.1f} | {judged.cpu:.1f} "
            f"| {verdicts} | {fit.cpu * max(1e4 / size, 1):.0f} "
            f"| {derived.cpu * max(1e4 / (twin['effective_size'] or np.inf), 1):.0f} |",
            flush=True,
        )


def coverage(names: list[str], _: Path) -> None:
    for name in names:
        density = density_of(load_model(FOLDER / f"{name}.py"))
        twins = (derive(density, seed) for seed in range(1, 21))
        values, errors = np.array([(twin.log_integral, twin.se) for twin in twins]).T
        covered = (np.abs(values - values.mean()) < 1.96 * errors).sum()
        print(
            f"| {name} | {covered} of 20 | {values.mean() - VALUES[name]['log_evidence']:+.4f} "
            f"| {values.std(ddof=1):.4f} | {errors.mean():.4f} |",
            flush=True,
        )


@np.errstate(all="ignore")
def laplace(names: list[str], _: Path) -> None:
    for name in names:
        density, rng = density_of(load_model(FOLDER / f"{name}.py")), np.random.default_rng(0)
        plan = next(p for p in plans_for(density) if [r.name for r in rules_of(p)] == ["latent"])
        rest, weights = np.empty((1, 0)), np.ones(1)
        if plan.size:
            outer = Outer(plan, rng, Meter(no_progress))
            outer.survey(outer.density, plan.work, rng)
            nodes = outer.rounds[-1]
            rest, weights = outer.coordinates(nodes.rows), nodes.weighted.weights
            rest, weights, value = rest[weights > 0], weights[weights > 0], nodes.log_integral
        else:
            value = plan.log_density(rest)[0]
        points = plan.filled(rest)
        at_modes = density.constrain(plan.completed(points, plan.given(points).centre[:, None]))
        means = {
            element: mean
            for each in (*density.parameters, *density.derived)
            for element, mean in zip(
                each.elements, weights @ at_modes[each.name].reshape(len(rest), -1), strict=True
            )
        }
        known = VALUES[name]
        worst = max(abs(means[k] - mean) / sd for k, (mean, sd) in known["mean_and_sd"].items())
        print(f"| {name} | {value - known['log_evidence']:+.2f} | {worst:.2f} |", flush=True)


def growth(names: list[str], scratch: Path) -> None:
    for name in names or GROWING:
        for times in (1, 10):
            (path := scratch / "growing.py").write_text(
                "import numpy as np, pymc as pm\nfrom scipy import signal\n"
                f"rng, times = np.random.default_rng(0), {times}\n{GROWING[name]}"
            )
            run = fresh("-m", "bayestwin", "derive", path, "--json")
            outcome = json.loads(run.output).get("reason", "derived")
            print(f"| {name} | {times} | {run.cpu:.0f} | {run.gigabytes:.1f} | {outcome} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        command = {each.__name__: each for each in (models, coverage, laplace, growth)}[sys.argv[1]]
        command(sys.argv[2:], Path(folder))
