"""The twin of each real model beside its default fit, each in a fresh process with a cold cache.

The models are those in the folder `models` beside BAYESTWIN_REFERENCE_DATA, with the values of its
values.json.

`models`    CPU seconds of the default fit, `derive` and `validate --draws`, and the twin's errors.
            A fit is stopped after 200 s.
`weighted`  The same beside a nutpie fit of 4 x 2,000 draws, with the time to an effective size of
            10,000, and the verdicts on that fit as it is and with one parameter shifted by 0.5 sds.
`coverage`  How often, over 20 seeds, the stated 95% interval holds the pooled log evidence.
`laplace`   The error of Laplace's method, with the scales integrated as in INLA.
`growth`    The time for a volatility and a crossed logistic model, and for ten times their data.

Usage: python benchmarks/derive.py models|weighted|coverage|laplace|growth [NAME...]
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
FIRST_CELLS = "| Model | Rules | Error | se | Moments | Own | Wall | GB | derive"
FIT = """
import resource, runpy, sys, pymc, xarray
resource.setrlimit(resource.RLIMIT_CPU, (200, 200))
fit = pymc.sample(model=runpy.run_path(sys.argv[1])["model"], chains=4, random_seed=0, quiet=True)
groups = {name: fit[name].to_dataset() for name in ("posterior", "sample_stats")}
xarray.DataTree.from_dict(groups).to_netcdf(sys.argv[2])
"""
LONG_FIT = """
import runpy, sys, time, nutpie, xarray
compiled = nutpie.compile_pymc_model(runpy.run_path(sys.argv[1])["model"])
print(time.process_time())
fit = nutpie.sample(compiled, tune=400, draws=2000, chains=4, seed=0, progress_bar=False)
groups = {name: fit[name].to_dataset().drop_attrs() for name in ("posterior", "sample_stats")}
xarray.DataTree.from_dict(groups).to_netcdf(sys.argv[2])
"""
JUDGE = """
import sys, time, xarray, bayestwin as bt
from bayestwin.execution.state import quietly, reproducibly
from bayestwin.validation.references.search import with_reference
from bayestwin.validation.settings import SUPPLIED_TOLERANCE, Settings
from bayestwin.validation.targets import cases_from
with quietly(), reproducibly():
    case = with_reference(cases_from(sys.argv[1])[0], Settings(tolerance=SUPPLIED_TOLERANCE))
fit, element = xarray.load_datatree(sys.argv[2]), sys.argv[3]
checks = bt.validate(case, draws=fit, progress=False).cases[0].checks
print(f"{time.process_time():.0f} |", ", ".join(check.verdict for check in checks), end=" | ")
shifted = next(each for each in case.density.parameters if element in each.elements)
x = fit["posterior"][shifted.name].values
x = x[..., shifted.elements.index(element)] if shifted.shape else x
x += 0.5 * x.std()
check = bt.validate(case, draws=fit, progress=False).cases[0].checks[-1]
print(check.verdict, f"names {element}" if element in check.message else check.message, end="")
"""
GROWING = {
    "volatility": """
steps = 1000 * times
y = rng.normal(0, np.exp(signal.lfilter([0.2], [1, -0.95], rng.normal(size=steps)) / 2))
with pm.Model() as model:
    rho, sd = pm.Beta("rho", 20, 1.5), pm.HalfNormal("sd", 0.5)
    h = pm.AR("h", [rho], sd, init_dist=pm.Normal.dist(), shape=steps)
    pm.Normal("y", 0, pm.math.exp((pm.Normal("mu") + h) / 2), observed=y)
""",
    "crossed": """
from bayestwin.models import applied
model = applied.crossed_choices(316 * times, 24)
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


def derived(name: str) -> tuple[Run, dict]:
    """It prints the first cells of the model's row."""
    run, known = fresh("-m", "bayestwin", "derive", FOLDER / f"{name}.py", "--json"), VALUES[name]
    twin = json.loads(run.output)
    gaps = [
        abs(twin["posterior"][parameter][moment] - value) / pair[1]
        for parameter, pair in known.get("mean_and_sd", {}).items()
        for moment, value in zip(("mean", "sd"), pair, strict=True)
    ]
    worst = max(gaps, default=np.nan)
    print(
        f"| {name} | {', '.join(step['rule'] for step in twin['steps'])} "
        f"| {twin['log_evidence'] - known['log_evidence']:+.4f} | {twin['se']:.4f} | {worst:.4f} "
        f"| {twin['mean_error']:.4f} | {run.wall:.0f} | {run.gigabytes:.1f} | {run.cpu:.1f} ",
        end="",
        flush=True,
    )
    return run, twin


def models(names: list[str], scratch: Path) -> None:
    print(f"{FIRST_CELLS} | Fit | validate | Diagnostics, posterior |")
    for name in names or VALUES:
        derived(name)
        fit = fresh("-c", FIT, path := FOLDER / f"{name}.py", stored := scratch / f"{name}.nc")
        if not stored.exists():
            print(f"| over {fit.cpu:.0f} |", flush=True)
            continue
        judged = fresh("-m", "bayestwin", "validate", path, "--draws", stored, "--json")
        checks = json.loads(judged.output)["cases"][0]["checks"]
        verdicts = ", ".join(check["verdict"] for check in checks)
        print(f"| {fit.cpu:.1f} | {judged.cpu:.1f} | {verdicts} |", flush=True)


def weighted(names: list[str], scratch: Path) -> None:
    print(f"{FIRST_CELLS} | ESS | Fit | ESS | To 10,000: twin | fit | Judging | Verdicts | Shifted")
    for name in names:
        run, twin = derived(name)
        fit = fresh("-c", LONG_FIT, path := FOLDER / f"{name}.py", stored := scratch / f"{name}.nc")
        size = float(arviz_stats.ess(xr.load_datatree(stored)).dataset.min().to_dataarray().min())
        # Compiling and tuning are paid once, however long the chains are.
        compiling = float(fit.output)
        longer = compiling + (fit.cpu - compiling) * (400 + 2000 * 1e4 / size) / 2400
        element = next(iter(VALUES[name].get("mean_and_sd", twin["posterior"])))
        judged = fresh("-c", JUDGE, path, stored, element)
        print(
            f"| {twin['effective_size']:.0f} | {fit.cpu:.0f} | {size:.0f} "
            f"| {run.cpu * max(1e4 / twin['effective_size'], 1):.0f} | {longer:.0f} "
            f"| {judged.output} |",
            flush=True,
        )


def coverage(names: list[str], _: Path) -> None:
    for name in names:
        density = density_of(load_model(next(FOLDER.parent.glob(f"*/{name}.py"))))
        twins = (derive(density, seed) for seed in range(1, 21))
        values, errors = np.array([(twin.log_integral, twin.se) for twin in twins]).T
        covered = (np.abs(values - values.mean()) < 1.96 * errors).sum()
        print(
            f"| {name} | {covered} of 20 | {values.mean():.4f} | {values.std(ddof=1):.4f} "
            f"| {errors.mean():.4f} |",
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
        worst = max(
            (abs(means[k] - mean) / sd for k, (mean, sd) in known.get("mean_and_sd", {}).items()),
            default=np.nan,
        )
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
        commands = {each.__name__: each for each in (models, weighted, coverage, laplace, growth)}
        commands[sys.argv[1]](sys.argv[2:], Path(folder))
