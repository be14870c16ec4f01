"""The rank of the truth among one fit's draws, thinned until they are as good as independent."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import ndtri
from scipy.stats import rankdata

# How many draws the truth may be ranked among. A short list keeps a run's ranks a small table.
LADDER = (1, 3, 7, 15, 31, 63, 127)
# Below this, an ESS is too uncertain to thin by.
MIN_ESS = 40
# Draws one autocorrelation time apart still correlate by e⁻², which would read as "too narrow".
_SPACING = 2
_EXAMINED = 512
_SHORTEST_CHAIN = 8
# How often independent draws may be taken for a chain that has not mixed.
_CHANCE = 1e-3
_MANTISSA_BITS = 40


@dataclass(frozen=True)
class Ranked:
    """Each quantity's rank, from 0 to `among`. A fit that has not `mixed` keeps a draw a chain."""

    among: int
    ranks: tuple[int, ...]
    mixed: bool = True
    diverged: bool = False


def examined(chains: int, draws: int) -> slice:
    """The draws of each chain that are worth evaluating: four for each that can be kept."""
    stride = max(min(-(-chains * draws // _EXAMINED), draws // 16), 1)
    return slice((draws - 1) % stride, None, stride)


def thin(draws: np.ndarray) -> tuple[np.ndarray, bool]:
    """From (chain, draw, quantity) to (draw, quantity), and whether the chains have mixed."""
    series = _series(_rounded(draws))
    ess = _smallest_ess(series)
    # By chance alone, the smallest of many estimates can be far below a small number of draws.
    if ess < MIN_ESS and (ess < _SPACING or not _looks_independent(series)):
        # The ends of separate chains are independent, however slowly each moves.
        return draws[: _rung(len(draws)), -1], False
    pooled, among = draws.reshape(-1, draws.shape[-1]), _rung(ess / _SPACING)
    return pooled[np.arange(1, among + 1) * len(pooled) // among - 1], True


def rank(truth: np.ndarray, kept: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """How many of `kept` (draw, quantity) lie below `truth` (..., quantity), ties at random."""
    truth, kept = _rounded(truth)[..., None, :], _rounded(kept)
    return (kept < truth).sum(axis=-2) + rng.integers((kept == truth).sum(axis=-2) + 1)


def _series(draws: np.ndarray) -> np.ndarray:
    """The quantities' ranks and their squares, as (series, chain, draw)."""
    chains, length, quantities = draws.shape
    ranks = rankdata(draws.reshape(-1, quantities), axis=0).T.reshape(quantities, chains, length)
    ranks -= (chains * length + 1) / 2
    # A chain that swings from side to side has a precise mean, but its draws are not independent.
    ranks[_lagged_products(ranks) < 0, :, ::2] *= -1
    return np.concatenate([ranks, np.square(ranks)])


def _smallest_ess(series: np.ndarray) -> float:
    if series.shape[-1] < _SHORTEST_CHAIN:
        return 0.0
    return float(min(np.nan_to_num(array_stats.ess(series, method="mean")).min(), series[0].size))


def _looks_independent(series: np.ndarray) -> bool:
    """Whether there are draws enough to tell, and no lag-one correlation exceeds chance."""
    centred, size = series - series.mean(axis=(1, 2), keepdims=True), series[0].size
    # Two-sided, as the swings were turned round.
    limit = -ndtri(_CHANCE / (2 * len(series))) / np.sqrt(size)
    squares = np.square(centred).sum(axis=(1, 2))
    return size >= 2 * MIN_ESS and bool((_lagged_products(centred) <= limit * squares).all())


def _lagged_products(series: np.ndarray) -> np.ndarray:
    return (series[..., 1:] * series[..., :-1]).sum(axis=(1, 2))


def _rung(most: float) -> int:
    return max(among for among in LADDER if among <= most)


def _rounded(x: np.ndarray) -> np.ndarray:
    """Values that differ by rounding alone must tie."""
    mantissa, exponent = np.frexp(x)
    return np.ldexp(np.round(np.ldexp(mantissa, _MANTISSA_BITS)), exponent - _MANTISSA_BITS)
