"""Effective sample sizes and R-hat of many series at once (Vehtari and others, 2021).

The estimators are ArviZ's, and a test holds them equal. ArviZ takes one series at a time, which
is ten times slower. Every array here ends in the axes (chain, draw).
"""

from collections.abc import Iterator

import numpy as np
from scipy import fft, special

# The numbers in one block of parameters: 2 MB, which stays in the processor's cache.
_BLOCK = 2**18
# The tail ESS is that of this quantile and of its mirror image.
_TAIL = 0.05


def in_blocks(draws: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Draws (chain, draw, parameter) as arrays (parameter, chain, draw) of a few parameters."""
    width = max(_BLOCK // (draws.shape[0] * draws.shape[1]), 1)
    for start in range(0, draws.shape[2], width):
        at = slice(start, start + width)
        yield at, np.ascontiguousarray(np.moveaxis(draws[..., at], -1, 0), float)


def ess_of_mean(series: np.ndarray) -> np.ndarray:
    """A constant series has as many as its draws, and one that is not finite has nan."""
    with np.errstate(all="ignore"):
        ess = _ess(halves := _split(series))
        if np.isnan(ess).any():
            # An absurd draw overflows single precision.
            scaled = halves / np.abs(halves).max(axis=(-2, -1), keepdims=True)
            ess = np.where(np.isnan(ess), _ess(scaled), ess)
    return ess


def rhat_and_ess(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rank-normalised R-hat, and the smaller of the bulk and the tail ESS."""
    ordered = np.sort(x.reshape(len(x), -1))
    ends = quantiles_of(ordered, np.array([_TAIL, 1 - _TAIL]))
    halves = _split(x)
    ranks = _normal_ranks(halves)
    ess = _ess(np.stack([ranks, *(halves <= end[:, None, None] for end in ends.T)])).min(axis=0)
    median = quantiles_of(np.sort(halves.reshape(len(x), -1)), np.array([0.5]))
    folded = _normal_ranks(np.abs(halves - median[..., None]))
    return np.fmax(_rhat(ranks), _rhat(folded)), ess


def quantiles_of(ordered: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """As `np.quantile`, along a last axis that is already sorted."""
    place = levels * (ordered.shape[-1] - 1)
    below, above = (ordered[..., at.astype(int)] for at in (np.floor(place), np.ceil(place)))
    return below + (place % 1) * (above - below)


def _split(x: np.ndarray) -> np.ndarray:
    half = x.shape[-1] // 2
    if x.shape[-1] % 2:
        x = np.delete(x, half, axis=-1)
    return x.reshape(*x.shape[:-2], 2 * x.shape[-2], half)


def _ess(x: np.ndarray) -> np.ndarray:
    """By Geyer's initial monotone sequence."""
    chains, n = x.shape[-2:]
    means = x.mean(axis=-1, keepdims=True, dtype=float)
    # Single precision halves the time, and leaves six digits of an autocorrelation.
    centred = np.subtract(x, means, out=np.empty(x.shape, np.float32), casting="same_kind")
    length = fft.next_fast_len(2 * n, real=True)
    spectrum = fft.rfft(centred, length)
    power = (np.square(spectrum.real) + np.square(spectrum.imag)).mean(axis=-2)
    covariance = fft.irfft(power, length)[..., :n].astype(float) / n
    within = covariance[..., :1]
    total = within + means.var(axis=-2, ddof=1)
    with np.errstate(all="ignore"):
        rho = 1 - (within * n / (n - 1) - covariance) / total
    rho[..., 0] = 1
    count = max((n - 3) // 2, 0) + 1
    even = rho[..., : 2 * count : 2]
    pairs = even + rho[..., 1 : 2 * count : 2]
    has_ended = ~(pairs > 0)
    has_ended[..., -1] = True
    end = has_ended.argmax(axis=-1)[..., None]
    monotone = np.where(np.arange(count) < end, np.minimum.accumulate(pairs, axis=-1), 0)
    last, last_pair = (np.take_along_axis(each, end, -1)[..., 0] for each in (even, pairs))
    time = 2 * monotone.sum(axis=-1) - 1 + np.where((last > 0) | (last_pair >= 0), last, 0)
    ess = chains * n / np.maximum(time, 1 / np.log10(chains * n))
    # Rounding leaves a constant series a variance of about this much.
    is_constant = total[..., 0] <= np.square(1e-15 * means[..., 0, 0])
    return np.where(is_constant, chains * n, np.where(np.isfinite(total[..., 0]), ess, np.nan))


def _rhat(x: np.ndarray) -> np.ndarray:
    n = x.shape[-1]
    between = x.mean(axis=-1, dtype=float).var(axis=-1, ddof=1)
    with np.errstate(all="ignore"):
        return np.sqrt(between / x.var(axis=-1, ddof=1, dtype=float).mean(axis=-1) + (n - 1) / n)


def _normal_ranks(x: np.ndarray) -> np.ndarray:
    """Blom's scores of each parameter's ranks. Tied draws share their mean rank."""
    flat = x.reshape(len(x), -1)
    n = flat.shape[1]
    order = (flat.argsort() + n * np.arange(len(x))[:, None]).ravel()
    ordered = flat.ravel()[order]
    is_first = np.r_[True, ordered[1:] != ordered[:-1]]
    is_first[::n] = True
    firsts = np.flatnonzero(is_first)
    ties = np.diff(firsts, append=flat.size)
    by_twice_the_rank = special.ndtri((np.arange(2 * n - 1) / 2 + 5 / 8) / (n + 1 / 4))
    scores = np.empty(flat.size, np.float32)
    scores[order] = by_twice_the_rank[2 * (firsts % n) + ties - 1].repeat(ties)
    return scores.reshape(x.shape)
