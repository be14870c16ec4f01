"""The rank of the truth among one fit's draws, thinned until they are as good as independent."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from arviz_stats.base import array_stats
from scipy.stats import rankdata

# How many draws the truth may be ranked among. A short list keeps a run's ranks a small table.
LADDER = (1, 3, 7, 15, 31, 63, 127)
# Below this, an ESS is too uncertain to thin by.
MIN_ESS = 40
# Draws one autocorrelation time apart still correlate by e⁻², which would read as "too narrow".
_SPACING = 2
_EXAMINED = 512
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
    ess = smallest_ess(_rounded(draws))
    if ess < MIN_ESS:
        # The ends of separate chains are independent, however slowly each moves.
        return draws[: _rung(len(draws)), -1], False
    pooled, among = draws.reshape(-1, draws.shape[-1]), _rung(ess / _SPACING)
    return pooled[np.arange(1, among + 1) * len(pooled) // among - 1], True


def rank(truth: np.ndarray, kept: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """How many of `kept` (draw, quantity) lie below `truth` (..., quantity), ties at random."""
    truth, kept = _rounded(truth)[..., None, :], _rounded(kept)
    return (kept < truth).sum(axis=-2) + rng.integers((kept == truth).sum(axis=-2) + 1)


def smallest_ess(draws: np.ndarray) -> float:
    """Over the quantities' ranks and folded ranks."""
    chains, length, quantities = draws.shape
    if length < 8:
        return 0.0
    ranks = rankdata(draws.reshape(-1, quantities), axis=0).T.reshape(quantities, chains, length)
    ranks -= (chains * length + 1) / 2
    # A chain that swings from side to side has a precise mean, but its draws are not independent.
    swings = (ranks[..., 1:] * ranks[..., :-1]).sum(axis=(1, 2)) < 0
    ranks[swings, :, ::2] *= -1
    series = np.concatenate([ranks, np.square(ranks)])
    ess = np.nan_to_num(array_stats.ess(series, method="mean"))
    return float(min(ess.min(), chains * length))


def _rung(most: float) -> int:
    return max(among for among in LADDER if among <= most)


def _rounded(x: np.ndarray) -> np.ndarray:
    """Values that differ by rounding alone must tie."""
    mantissa, exponent = np.frexp(x)
    return np.ldexp(np.round(np.ldexp(mantissa, _MANTISSA_BITS)), exponent - _MANTISSA_BITS)
