"""The check of a short path: independent chains from the posterior back to the reference."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayestwin.maps.layers import Transport
from bayestwin.marginal_likelihood import reliability
from bayestwin.marginal_likelihood.bridging import Bridge, added, bridge_along
from bayestwin.marginal_likelihood.chain_bridge import ChainBridge
from bayestwin.marginal_likelihood.moves.dynamics import REFINEMENTS, Dynamics, tuned
from bayestwin.marginal_likelihood.short_path.modes import Mode, Survey
from bayestwin.marginal_likelihood.short_path.reference import ShortPath

# The first check has 4,096 draws, as a usual fit has, and a second may have 16 times as many.
_CHAINS, _BURN_IN, _DRAWS, _MOST_DRAWS = 32, 12, 128, 2048
# A draw of the reference needs no gradient, so there are more of them, in blocks that bound the
# memory.
_OVERSAMPLING, _BLOCK = 4, 2048
# The standard deviation of the log weights between two temperatures.
_SPREAD, _MOST_TEMPERATURES = 3.0, 40


@dataclass(frozen=True)
class _Walk:
    bridge: Bridge
    rhat: float
    stiff: float
    diverging: float


def way_back(
    survey: Survey, most_se: float, rng: np.random.Generator, most_stiff: float = 1.0
) -> ChainBridge:
    """The scouts go on as chains, which are never weighted or resampled.

    SMC starts in the reference and errs low if it misses a part of the posterior. These chains
    come from the other end, so the two can agree only if both have covered the path. Chains that
    are too noisy to confirm anything are run again for longer, whatever their estimate was,
    unless over `most_stiff` of their first tries diverged.
    """
    with np.errstate(all="ignore"):
        check = _of_length(_DRAWS, survey, rng)
        excess = (check.se / (0.7 * most_se)) ** 2
        is_lost = survey.reasons or check.stiff > most_stiff
        if not is_lost and (excess > 1 or any(reliability.of_chains(check))):
            check = _of_length(
                int(min(_DRAWS * np.fmax(1.5 * excess, 3), _MOST_DRAWS)), survey, rng
            )
    return check


def _of_length(draws: int, survey: Survey, rng: np.random.Generator) -> ChainBridge:
    pairs = zip(survey.paths, survey.modes, strict=True)
    walks = [_walk(path, mode, draws, rng) for path, mode in pairs]
    bridge = added([walk.bridge for walk in walks])
    return ChainBridge(
        log_evidence=bridge.log_evidence,
        se=bridge.se,
        modes=len(walks),
        pareto_k=bridge.pareto_k,
        rhat=float(np.max([walk.rhat for walk in walks])),
        diverging=max(walk.diverging for walk in walks),
        outside=0.0,
        stiff=max(walk.stiff for walk in walks),
    )


def _walk(path: ShortPath, mode: Mode, draws: int, rng: np.random.Generator) -> _Walk:
    z = path.transport.inverse(np.resize(mode.scouts, (max(_CHAINS, len(mode.scouts)), path.size)))
    beta, step = 1.0, 0.8 * mode.reference.step
    betas: list[float] = []
    log_ratios: list[np.ndarray] = []
    kept, diverging = [], []
    while beta > 0:
        dynamics = Dynamics(path.log_density_and_gradient, Transport(), beta, REFINEMENTS)
        states, found = dynamics.at(z), []
        for at in range(-_BURN_IN, draws):
            made = dynamics.step(states, step, rng)
            states = made.states
            if at < 0:
                step = min(tuned(step, made), 1.1 * step)
                continue
            found.append(states.log_ratio)
            if beta == 1:
                diverging.append([made.diverging, made.lost])
                kept += [states.z] * (at % max(draws // _DRAWS, 1) == 0)
        betas.insert(0, beta)
        log_ratios.insert(0, np.transpose(found))
        low, high = np.quantile(found, [0.16, 0.84])
        z, beta = states.z, beta - max(2 * _SPREAD / (high - low), 1 / _MOST_TEMPERATURES)
    blocks = range(-(-_OVERSAMPLING * log_ratios[0].size // _BLOCK))
    of_reference = [path.log_prior_and_likelihood(path.draw_prior(_BLOCK, rng))[1] for _ in blocks]
    bridge = bridge_along([0.0, *betas], [np.concatenate(of_reference), *log_ratios])
    return _Walk(bridge, _rhat(kept), *np.mean(diverging, axis=(0, 2)).tolist())


def _rhat(draws: Sequence[np.ndarray]) -> float:
    from arviz_stats.base import array_stats

    return float(array_stats.rhat(np.array(draws), 1, 0, method="identity").max())
