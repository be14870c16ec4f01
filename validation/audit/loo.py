"""Leave-one-out cross-validation by ArviZ, and the calibration of its predictions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import arviz_stats
import numpy as np
import xarray as xr
from arviz_stats.base import array_stats
from scipy import special

from bayestwin.density.interface import Parameter, Values
from bayestwin.errors import InputError
from bayestwin.results.audit import LeaveOneOut, LooDifference
from bayestwin.validation.audit.description import finite
from bayestwin.validation.audit.draws import untied

_NAMED, _GRID = 5, 51
# With a larger share of unreliable observations, the PIT values are not to be trusted.
_MOST_UNRELIABLE = 0.1


def leave_one_out(
    log_likelihood: Values,
    observed: Values,
    simulated: Values,
    chains: int,
    false_alarm: float,
    rng: np.random.Generator,
    first_index: int = 0,
) -> tuple[tuple[LeaveOneOut, ...], Values]:
    """The records, and each observation's elpd.

    `simulated` may be empty. Where it is not, its rows belong to those of `log_likelihood`.
    """
    found, pointwise = [], {}
    for name, terms in log_likelihood.items():
        if terms[0].size < 2:
            continue
        record, pointwise[name], weights = _loo(name, terms, chains, first_index)
        is_reliable = record.above_threshold <= _MOST_UNRELIABLE * record.observations
        if is_reliable and name in simulated and simulated[name].shape == terms.shape:
            pit = _pit(observed[name].ravel(), simulated[name].reshape(weights.shape), weights, rng)
            record = _with_pit(record, pit, false_alarm / len(log_likelihood))
        found.append(record)
    if not found:
        raise InputError("the likelihood has a single term, so there is nothing to leave out")
    return tuple(found), pointwise


@dataclass(frozen=True, eq=False)
class Scored:
    """A model's `elpd` of each observation, by variable, and the data that it `observed`."""

    elpd: Values
    observed: Values
    above_threshold: int = 0


def differences(scored: Mapping[str, Scored]) -> tuple[LooDifference, ...]:
    """The best first. The error of a difference is that of the paired terms, as in ArviZ."""
    (first, expected), *others = scored.items()
    for name, each in others:
        if not _is_paired(each, expected):
            raise InputError(
                f"{first} and {name} do not score the same observations in the same order"
            )
    terms = {name: _joined(each.elpd) for name, each in scored.items()}
    if lacking := [name for name, x in terms.items() if not np.isfinite(x).all()]:
        raise InputError(f"the elpd of {lacking[0]} is not finite")
    names = sorted(terms, key=lambda name: -terms[name].sum())

    def error(x: np.ndarray) -> float:
        return float(np.sqrt(len(x) * x.var()))

    return tuple(
        LooDifference(
            model=name,
            elpd=float(terms[name].sum()),
            se=error(terms[name]),
            difference=float((terms[name] - terms[names[0]]).sum()),
            difference_se=error(terms[name] - terms[names[0]]),
            above_threshold=scored[name].above_threshold,
        )
        for name in names
    )


def _is_paired(a: Scored, b: Scored) -> bool:
    """A probability of whole numbers cannot be set against a density of them."""
    x, y = _joined(a.observed), _joined(b.observed)
    is_alike = x.shape == y.shape and (x.dtype.kind == "f") == (y.dtype.kind == "f")
    is_same = is_alike and np.allclose(x, y, rtol=1e-6, atol=0)
    return bool(is_same and _joined(a.elpd).shape == _joined(b.elpd).shape)


def _joined(values: Values) -> np.ndarray:
    return np.concatenate([x.ravel() for x in values.values()] or [np.empty(0)])


def _loo(
    name: str, terms: np.ndarray, chains: int, first_index: int
) -> tuple[LeaveOneOut, np.ndarray, np.ndarray]:
    """The record, each observation's elpd, and the smoothed weights by (draw, observation)."""
    by_chain = untied(terms).reshape(chains, len(terms) // chains, -1)
    data = xr.Dataset({"y": (("chain", "draw", "observation"), by_chain)})
    efficiency = array_stats.ess(by_chain.sum(axis=2), method="mean", relative=True)
    loo = arviz_stats.loo(
        xr.DataTree.from_dict({"log_likelihood": data}),
        pointwise=True,
        reff=min(finite(efficiency) or 1.0, 1.0),
    )
    # Where ArviZ can fit no k, the weights are not to be trusted.
    k = np.nan_to_num(loo.pareto_k.values, nan=np.inf)
    above = [at for at in np.argsort(-k) if k[at] > loo.good_k]
    numbers = tuple(range(first_index, first_index + length) for length in terms.shape[1:])
    labels = Parameter(name, terms.shape[1:], labels=numbers).elements
    record = LeaveOneOut(
        variable=name,
        observations=len(k),
        draws=len(terms),
        elpd=finite(loo.elpd),
        se=finite(loo.se),
        effective_parameters=finite(loo.p),
        threshold=float(loo.good_k),
        above_threshold=len(above),
        unreliable=tuple(labels[at] for at in above[:_NAMED]),
    )
    log_weights = loo.log_weights.transpose("chain", "draw", ...).values
    return record, loo.elpd_i.values, special.softmax(log_weights.reshape(len(terms), -1), axis=0)


def _pit(
    y: np.ndarray, simulated: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """P(new yᵢ < yᵢ | the other data). Ties are broken at random, so counts are uniform too."""
    below, tied = (weights * (simulated < y)).sum(axis=0), (weights * (simulated == y)).sum(axis=0)
    return below + rng.random(len(y)) * tied


def _with_pit(record: LeaveOneOut, pit: np.ndarray, level: float) -> LeaveOneOut:
    """The bound is that of Dvoretzky, Kiefer and Wolfowitz."""
    grid = np.linspace(0, 1, _GRID)
    ecdf = np.searchsorted(np.sort(pit), grid, side="right") / len(pit)
    difference = np.where((grid > 0) & (grid < 1), ecdf - grid, 0)
    bound = float(np.sqrt(np.log(2 / level) / (2 * len(pit))))
    is_outside = bool(np.abs(difference).max() > bound)
    return replace(record, pit_ecdf=tuple(difference.tolist()), pit_bound=bound, flagged=is_outside)
