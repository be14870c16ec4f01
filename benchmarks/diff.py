"""How often `diff` finds a regression between runs that differ in seed alone, and what it catches.

For false alarms every ordered pair of the runs is compared, so the pairs are not independent.

Usage: python benchmarks/diff.py [RUNS] [ENGINE_RUNS] [PAIRS]
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import permutations
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import stats

import bayestwin as bt
from bayestwin.engines import EVIDENCE_ENGINES, SAMPLERS
from bayestwin.engines.base import EngineSettings
from bayestwin.reference import as_reference
from bayestwin.validation.calibration.chains import EXACT_CHAINS
from bayestwin.validation.suites import case_named

LEVELS = (0.05, 0.01, 1e-4)
# The noise model's constants were chosen on lower seeds.
FIRST_SEED = 1000
# Power is measured as if the change were one among so many comparisons.
COMPARISONS = 200
GAUSSIAN = case_named("sleep-gaussian").reference
# Student's t with 3.4 degrees of freedom for mu, which has no fourth moment.
HEAVY = bt.analytic.Gaussian().fit([0.4])


def exact(source: str, reference: Any = GAUSSIAN) -> dict[str, Any]:
    reference = as_reference(reference)

    def sampler(model: None, *, draws: int, chains: int, seed: int) -> dict[str, np.ndarray]:
        made = EXACT_CHAINS[source](reference, chains, draws, np.random.default_rng(seed))
        return dict(zip(reference.marginals, np.moveaxis(made, -1, 0), strict=True))

    return {"target": bt.Case("case", None, reference), "sampler": sampler}


def normal(mean: float = 0.0, sd: float = 1.0, hold: int = 1) -> dict[str, Any]:
    """The reference moves too, so that only `diff` can tell. `hold` repeats each draw."""

    def sampler(model: None, *, draws: int, chains: int, seed: int) -> dict[str, np.ndarray]:
        made = np.random.default_rng(seed).normal(mean, sd, (chains, draws))
        return {"m": np.repeat(made, hold, axis=1)[:, :draws]}

    reference = SimpleNamespace(marginals={"m": stats.norm(mean, sd)})
    return {"target": bt.Case("case", None, reference), "sampler": sampler}


def estimates(noise: Callable[[np.random.Generator], float], exact: float = 0.0) -> dict[str, Any]:
    def estimator(model: None, *, seed: int) -> float:
        return exact + noise(np.random.default_rng(seed))

    reference = SimpleNamespace(log_evidence=exact)
    return {"target": bt.Case("case", None, reference), "evidence": estimator}


def normal_estimates(exact: float = 0.0, sd: float = 0.05) -> dict[str, Any]:
    return estimates(lambda rng: rng.normal(-(sd**2) / 2, sd), exact)


def compiled_once(name: str, model: Any, reference: Any) -> dict[str, Any]:
    engine = (SAMPLERS | EVIDENCE_ENGINES)[name]
    run = engine.prepare(model, EngineSettings())
    role = "sampler" if name in SAMPLERS else "evidence"
    ready = replace(engine, prepare=lambda model, settings: run)
    return {"target": bt.Case("case", None, reference), role: ready}


def built_in(engine: str, name: str) -> dict[str, Any]:
    case = case_named(name)
    return compiled_once(engine, case.model(), case.reference)


def funnel(scale: float) -> dict[str, Any]:
    """Neal's funnel, mild enough to pass under most seeds, though a chain may stick in its neck."""
    import pymc as pm

    with pm.Model() as model:
        v = pm.Normal("v", 0, scale)
        pm.Normal("x", 0, pm.math.exp(v), shape=2)
    reference = SimpleNamespace(marginals={"v": stats.norm(0, scale)})
    return compiled_once("nutpie", model, reference) | {"max_samples": 5000, "var_names": "v"}


def results(options: dict[str, Any], count: int, skip: int = 0) -> list[bt.Result]:
    seeds = range(FIRST_SEED + skip, FIRST_SEED + skip + count)
    return [bt.validate(**options, seed=seed, progress=False) for seed in seeds]


def sources(runs: int, engine_runs: int) -> Iterator[tuple[str, dict[str, Any], int]]:
    if runs:
        for source in EXACT_CHAINS:
            yield source, exact(source), runs
        yield "exact, no fourth moment", exact("exact, independent", HEAVY), runs
        yield "exact, at the limit of a pass", exact("exact, sticky") | {"max_samples": 6500}, runs
        yield "exact, ESS near 400", exact("exact, sticky") | {"max_samples": 1200}, runs
        yield "evidence, normal runs", normal_estimates(sd=0.3), 2 * runs
        skewed = estimates(lambda rng: np.log(rng.gamma(3, 1 / 3)))
        yield "evidence, skewed runs", skewed, 2 * runs
    if engine_runs:
        yield "nutpie, stack-loss", built_in("nutpie", "stack-loss"), engine_runs
        yield "nutpie, a mild funnel", funnel(0.5), 2 * engine_runs
        yield "smc, sleep-gaussian", built_in("smc", "sleep-gaussian"), engine_runs
        yield "pymc-imh, sleep-gaussian", built_in("pymc-imh", "sleep-gaussian"), engine_runs // 2


def false_alarms(runs: int, engine_runs: int) -> None:
    show("Source", "Runs", "Passed", "Pairs", *(f"Red at {level:g}" for level in LEVELS))
    for name, options, count in sources(runs, engine_runs):
        made = results(options, count)
        red = list(permutations(made, 2))
        cells = [count, sum(result.verdict == "pass" for result in made), f"{len(red):,}"]
        for level in LEVELS:
            red = [pair for pair in red if bt.diff(*pair, false_alarm=level).regression]
            cells.append(len(red))
        show(name, *cells)


def power(pairs: int) -> None:
    of_draws = {f"A mean moves by {x} sd": normal(mean=x) for x in (0.04, 0.06, 0.08)}
    of_draws |= {f"An sd grows by {x:.0%}": normal(sd=1 + x) for x in (0.03, 0.05)}
    of_draws |= {f"ESS per draw falls to 1/{x}": normal(hold=x) for x in (2, 3, 4)}
    of_runs = {f"The log evidence moves by {x}": normal_estimates(x) for x in (0.2, 0.3, 0.4)}
    of_runs |= {f"The sd of a run grows {x}-fold": normal_estimates(sd=x / 20) for x in (10, 30)}
    show("Change", "Pairs", "Shown", "Red")
    for sound, changed in ((normal(), of_draws), (normal_estimates(), of_runs)):
        before = results(sound, pairs)
        for name, options in changed.items():
            found = []
            for pair in zip(before, results(options, pairs, skip=pairs), strict=True):
                share = bt.diff(*pair).comparisons / COMPARISONS
                found.append(bt.diff(*pair, false_alarm=1e-4 * share))
            shown = sum(any(change.kind != "speed" for change in each.changes) for each in found)
            show(name, pairs, shown, sum(each.regression for each in found))


def show(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def main(runs: int = 50, engine_runs: int = 20, pairs: int = 40) -> None:
    false_alarms(runs, engine_runs)
    power(pairs)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
