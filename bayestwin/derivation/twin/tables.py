"""Marginal distributions with as few knots and digits as their errors need."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import special

from bayestwin.integration.marginals import WithAtoms
from bayestwin.integration.tables import Tabulated
from bayestwin.results.fit import ParameterSummary
from bayestwin.results.twin import Knots

# However small a tail's probability, its normal score is kept to this.
_LARGEST_STEP = 0.25
# Rounding a knot moves its score by at most half of 10 to the minus this.
_DECIMALS = 4


def thinned(marginal: Tabulated | WithAtoms, tolerance: float) -> tuple[Knots, float]:
    """Knots that keep each probability within the tolerance, and the largest error that they make.

    In the tails the tolerance shrinks as a binomial's error does.
    """
    if isinstance(marginal, WithAtoms):
        rest, error = thinned(marginal.rest, tolerance) if marginal.rest else (Knots(), 0.0)
        masses = tuple(float(f"{mass:.6g}") for mass in marginal.masses)
        return replace(rest, values=tuple(marginal.values.tolist()), masses=masses), error
    x, z = marginal.x, marginal.z
    allowed = 2 * tolerance * np.sqrt(2 * np.pi * special.ndtr(z) * special.ndtr(-z) * np.exp(z**2))
    allowed, kept = np.minimum(allowed, _LARGEST_STEP), np.array([0, len(x) - 1])
    while (excess := np.abs(np.interp(x, x[kept], z[kept]) - z) / allowed).max() > 1:
        # Each stretch gains its worst knot (Douglas and Peucker).
        worst = np.maximum.reduceat(excess[:-1], kept[:-1]).repeat(np.diff(kept))
        kept = np.union1d(kept, np.flatnonzero((excess[:-1] == worst) & (worst > 1)))
    spans = np.diff(x[kept]) * np.minimum(10.0**-_DECIMALS / np.diff(z[kept]), 0.1)
    units = np.minimum(np.r_[spans, np.inf], np.r_[np.inf, spans]).clip(1e-300)
    places = -np.floor(np.log10(units)).astype(int)
    knots = Knots(
        x=tuple(map(round, x[kept].tolist(), places.tolist())),
        z=tuple(z[kept].round(_DECIMALS).tolist()),
    )
    return knots, float(
        np.abs(special.ndtr(np.interp(x, knots.x, knots.z)) - special.ndtr(z)).max()
    )


def table_from(knots: Knots) -> Tabulated:
    return Tabulated(np.array(knots.x), np.array(knots.z))


def marginal_from(knots: Knots, figures: ParameterSummary) -> Tabulated | WithAtoms:
    mean, sd = (np.nan if each is None else each for each in (figures.mean, figures.sd))
    if not knots.values:
        return replace(table_from(knots), moments=(mean, sd))
    masses = np.array(knots.masses)
    rest = table_from(knots) if knots.x else None
    return WithAtoms(
        np.array(knots.values), masses / (1 if rest else masses.sum()), rest, (mean, sd)
    )
