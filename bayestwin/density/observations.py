"""Evidences can be compared only if they are probabilities of the same data."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bayestwin.density.interface import Density
from bayestwin.errors import InputError

_OTHER_VALUES = "their values differ"


def comparison_notes(named: Sequence[tuple[str, Density]]) -> list[str]:
    """Refuse models whose observed values differ, whatever their names; say what is left open."""
    if len(named) < 2:
        return []
    notes = [
        f"{name} does not show what it observes, as when the data are in a Potential, a factor or "
        "a term written by hand, so it was not checked that they are the others' data."
        for name, density in named
        if density.observed() is None
    ]
    seen = [(name, *_joined(density)) for name, density in named if density.observed() is not None]
    for name, values, weights, discrete in seen[1:]:
        first, expected, expected_weights, expected_discrete = seen[0]
        if how := _difference(expected, expected_weights, values, weights):
            hint = "; to model log y, observe y itself, as with pm.LogNormal" * (
                how == _OTHER_VALUES
            )
            raise InputError(
                f"{first} and {name} observe different data ({how}), so their evidences cannot "
                f"be compared{hint}"
            )
        if len(values) == len(expected) and not _same(values, expected):
            notes.append(f"{first} and {name} observe the same values in another order.")
        if not np.isclose(discrete, expected_discrete):
            notes.append(
                f"Of {first} and {name}, one gives the data a probability and the other a density. "
                "These are comparable only if the density is nearly level between whole numbers."
            )
    return notes


def _joined(density: Density) -> tuple[np.ndarray, np.ndarray, float]:
    """All observed values, the weight of each, and the weight of those that are discrete."""
    observed, given = density.observed() or {}, density.observation_weights()
    weights = {n: np.broadcast_to(given.get(n, 1.0), x.shape).ravel() for n, x in observed.items()}
    discrete = sum(weights[name].sum() for name, x in observed.items() if x.dtype.kind != "f")
    values = np.concatenate([np.empty(0), *(x.ravel() for x in observed.values())])
    return values, np.concatenate([np.empty(0), *weights.values()]), float(discrete)


def _difference(a: np.ndarray, of_a: np.ndarray, b: np.ndarray, of_b: np.ndarray) -> str | None:
    """How two sets of weighted values differ. A weight of 2 is the same as a repeated value."""
    both = np.concatenate([a, b])
    order = np.argsort(both)
    is_new = ~np.isclose(both[order][1:], both[order][:-1], rtol=1e-12, atol=0, equal_nan=True)
    groups = np.cumsum(np.r_[False, is_new])[: len(both)]
    balance = np.bincount(groups, np.concatenate([of_a, -of_b])[order])
    if np.allclose(balance, 0, atol=1e-9):
        return None
    if len(a) != len(b):
        return f"{len(a):,} and {len(b):,} values"
    is_same = _same(np.sort(a), np.sort(b))
    return "their likelihoods are scaled differently" if is_same else _OTHER_VALUES


def _same(a: np.ndarray, b: np.ndarray) -> bool:
    return bool(np.allclose(a, b, rtol=1e-12, atol=0, equal_nan=True))
