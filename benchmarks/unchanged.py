"""How often `assert_unchanged` fails on an unchanged model, and which changes it catches.

Each seed's twin is compared with the file of every other seed, so the pairs are not independent.

Usage: python benchmarks/unchanged.py [SEEDS] [MODEL ...]
"""

import sys
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pymc as pm

import bayestwin as bt
from bayestwin.testing import assert_unchanged

CHANGES = ("index", "prior", "datum")


def effects(name: str, sd: Any, size: int, change: str) -> Any:
    if change == "form":
        return pm.Normal(name, 0, sd, shape=size)
    return pm.Deterministic(name, sd * pm.Normal(f"{name}_z", shape=size))


def planted(index: np.ndarray, y: np.ndarray, change: str) -> tuple[np.ndarray, np.ndarray, float]:
    """An index that is off by one row, a prior that is 20% wider, or a datum that is 1 larger."""
    y = y + (change == "datum") * (np.arange(len(y)) == 0)
    return np.roll(index, change == "index"), y, 1.2 if change == "prior" else 1.0


def schools(change: str) -> None:
    school, y, wider = planted(np.arange(8), np.array([28, 8, -3, 7, -1, 1, 18, 12]), change)
    theta = pm.Normal("mu", 0, 5) + effects("a", pm.HalfCauchy("tau", 5 * wider), 8, change)
    pm.Normal("y", theta[school], [15, 10, 16, 11, 9, 11, 10, 18], observed=y)


def counts(change: str) -> None:
    rng, group = np.random.default_rng(1), np.arange(60) // 5
    group, y, wider = planted(group, rng.poisson(np.exp(rng.normal(1, 0.5, 12)[group])), change)
    log_rate = pm.Normal("mu", 0, 2) + effects("a", pm.HalfNormal("sd", wider), 12, change)
    pm.Poisson("y", pm.math.exp(log_rate[group]), observed=y)


def change_point(change: str) -> None:
    y = np.random.default_rng(2).poisson(np.repeat([3, 1], 20))
    year, y, wider = planted(np.arange(40), y, change)
    rates = pm.Exponential("rates", scale=wider, shape=2)
    pm.Poisson("y", pm.math.switch(year < pm.DiscreteUniform("at", 0, 39), *rates), observed=y)


def count_series(change: str) -> None:
    rng = np.random.default_rng(3)
    y = rng.poisson(np.exp(2 + rng.normal(0, 0.2, 40).cumsum()))
    time, y, wider = planted(np.arange(40), y, change)
    steps = effects("step", pm.HalfNormal("sd", 0.3 * wider), 40, change)
    pm.Poisson("y", pm.math.exp(pm.Normal("start", 2, 1) + steps.cumsum()[time]), observed=y)


def twin_of(write: Any, change: str = "", seed: int = 0) -> bt.DerivedTwin:
    with pm.Model() as model:
        write(change)
    return bt.derive(model, seed=seed, progress=False)


def fails(twin: bt.DerivedTwin, file: Path) -> bool:
    try:
        assert_unchanged(twin, file)
    except AssertionError as failure:
        print(" ", str(failure).splitlines()[1].strip(), file=sys.stderr)
        return True
    return False


def measure(write: Any, seeds: int, folder: Path) -> str:
    twins = [twin_of(write, seed=seed) for seed in range(seeds)]
    files = [folder / f"{seed}.json" for seed in range(seeds)]
    for twin, file in zip(twins, files, strict=True):
        assert_unchanged(twin, file, update=True)
    pairs = [fails(twins[a], files[b]) for a, b in permutations(range(seeds), 2)]
    centred = twin_of(write, "form", seeds)
    forms = [fails(centred, file) for file in files]
    caught = [change for change in CHANGES if fails(twin_of(write, change), files[0])]
    return (
        f"| {write.__name__}{', weighted' * twins[0].result.is_weighted} "
        f"| {sum(pairs)} of {len(pairs)} | {sum(forms)} of {len(forms)} | {', '.join(caught)} |"
    )


if __name__ == "__main__":
    print("| Model | Red, another seed | Red, centred | Caught |\n|---|---|---|---|")
    for write in (schools, counts, change_point, count_series):
        if write.__name__ in (sys.argv[2:] or [write.__name__]):
            with TemporaryDirectory() as folder:
                print(measure(write, int((sys.argv[1:] or [20])[0]), Path(folder)), flush=True)
