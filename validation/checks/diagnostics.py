"""R-hat, the ESS and divergences, and the copied or constant chains that they miss.

Poor diagnostics give inconclusive. Good ones prove nothing.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from bayestwin.results.records import Check
from bayestwin.results.verdict import Verdict
from bayestwin.validation.checks.mixing import ess_of_mean, in_blocks, rhat_and_ess
from bayestwin.validation.checks.stages import MIN_ESS

# Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).
MAX_RHAT = 1.01
# Independent chains agree in the signs of their steps this many standard errors beyond chance
# less than once in 10¹² comparisons.
_LOCKSTEP_DEVIATE = 8.0


def dependent_chains(draws: np.ndarray, parameters: Sequence[str]) -> tuple[Verdict, str] | None:
    """Why draws (chain, draw, parameter) hold less information than their ESS says, if they are."""
    steps = np.sign(np.diff(draws[..., :16], axis=1)).astype(np.float32)
    for a, b in combinations(range(len(draws)), 2):
        together = np.einsum("dp,dp->p", steps[a], steps[b])
        both_move = np.einsum("dp,dp->p", np.abs(steps[a]), np.abs(steps[b]))
        # The signs of an antithetic chain's steps alternate, which widens the chance agreement.
        chance = np.sqrt(both_move * _autocorrelation_time(steps[a] * steps[b]))
        identical = (draws[a, 1:, :16] == draws[b, 1:, :16]) & (steps[a] != 0)
        copied = (identical.sum(axis=0) > np.maximum(0.9 * np.abs(steps[a]).sum(axis=0), 100)).all()
        if copied or (np.abs(together) > _LOCKSTEP_DEVIATE * chance).any():
            return "fail", f"chains {a} and {b} move together: they are copies or share a seed"
    if draws.shape[1] > 1 and (constant := np.ptp(draws, axis=1) == 0).any():
        chain, column = np.argwhere(constant)[0]
        return "inconclusive", f"{parameters[column]} is constant in chain {chain}"
    if (share := _revisited_share(draws)) > 0.05:
        return "inconclusive", f"{share:.0%} of the draws are copies of earlier ones"
    return None


def check_diagnostics(
    draws: np.ndarray,
    parameters: Sequence[str],
    *,
    engine: str,
    tolerance: float,
    diverging: np.ndarray | None = None,
    seconds: float | None = None,
) -> Check:
    if draws.shape[1] < 4:
        message = "too few draws for diagnostics"
        return Check(kind="diagnostics", engine=engine, verdict="inconclusive", message=message)
    with np.errstate(all="ignore"):
        rhat, ess = np.concatenate([rhat_and_ess(x) for _, x in in_blocks(draws)], axis=1)
    rhat[np.isnan(rhat)], ess[np.isnan(ess)] = np.inf, 0.0
    total = draws.shape[0] * draws.shape[1]
    divergences = None if diverging is None else int(diverging.sum())
    verdict: Verdict = "inconclusive"
    problems = []
    if dependent := dependent_chains(draws, parameters):
        verdict, problem = dependent
        problems.append(problem)
    if rhat.max() > MAX_RHAT:
        problems.append(f"{parameters[rhat.argmax()]} has R-hat {rhat.max():.3f}, over {MAX_RHAT}")
    if ess.min() < MIN_ESS:
        problems.append(f"{parameters[ess.argmin()]} has ESS {ess.min():.0f}, under {MIN_ESS}")
    if diverging is not None and diverges_often(divergences, total, tolerance):
        where = _where_divergences_lie(np.moveaxis(draws, -1, 0), diverging, parameters)
        problems.append(f"{divergences:,} of {total:,} transitions diverged{where}")
    fine = f"R-hat at most {rhat.max():.3f}, ESS at least {ess.min():,.0f}"
    return Check(
        kind="diagnostics",
        engine=engine,
        verdict=verdict if problems else "pass",
        message="; ".join(problems) or fine + (f", {divergences} diverged" if divergences else ""),
        blame="engine" if verdict == "fail" else None,
        rhat=float(rhat.max()) if np.isfinite(rhat.max()) else None,
        ess=float(ess.min()),
        ess_per_draw=float(ess.min() / total),
        ess_per_second=float(ess.min() / seconds) if seconds else None,
        divergences=divergences,
    )


def diverges_often(divergences: int | None, draws: int, tolerance: float) -> bool:
    # A share p of draws that belong 3 sd away moves a scale by about 5p: a tenth of its tolerance.
    return (divergences or 0) / draws > tolerance / 100


def _autocorrelation_time(series: np.ndarray) -> np.ndarray:
    """For each column, at least 1."""
    if len(series) < 4:
        return np.ones(series.shape[1])
    return np.fmax(len(series) / ess_of_mean(series.T[:, None, :]), 1.0)


def _revisited_share(draws: np.ndarray) -> float:
    """The share of moves that land on an earlier draw, beyond what rounding explains."""
    # Whole numbers repeat by nature, and several of them may be functions of one.
    is_whole = (draws[:, :50] % 1 == 0).all(axis=(0, 1))
    columns = draws[..., np.flatnonzero(is_whole == is_whole.all())[:4]]
    moved = np.ones(draws.shape[:2], bool)
    moved[:, 1:] = (np.diff(columns, axis=1) != 0).any(axis=-1)
    rows = columns[moved]
    if len(rows) < 20:
        return 0.0
    ordered = np.sort(rows, axis=0)
    gaps = np.diff(ordered, axis=0)
    middle = gaps[len(rows) // 4 : 3 * len(rows) // 4]
    resolution = np.where(middle > 0, middle, np.inf).min(axis=0)
    spread = ordered[3 * len(rows) // 4] - ordered[len(rows) // 4]
    # A column that follows from those before it, as a Deterministic does, repeats when they do.
    ranks = rows[:2000].argsort(axis=0).argsort(axis=0).astype(float)
    ranks = ranks - ranks.mean(axis=0)
    left = np.abs(np.linalg.qr(ranks, mode="r").diagonal()) / np.linalg.norm(ranks, axis=0)
    with np.errstate(all="ignore"):
        chances = np.fmin(resolution / spread / np.where(is_whole.all(), 1, left), 1.0)
    by_rounding = len(rows) * (chances.min() if is_whole.all() else chances.prod())
    # The two most frequent values may be point masses, as at the bounds of a censored parameter.
    counts = np.sort(np.unique(rows, axis=0, return_counts=True)[1])[:-2]
    return float((counts - 1).sum() / len(rows) - 4 * by_rounding)


def _where_divergences_lie(
    columns: np.ndarray, diverging: np.ndarray, parameters: Sequence[str]
) -> str:
    if diverging.all():
        return ""
    ranks = [(x < np.median(x[diverging.astype(bool)])).mean() - 0.5 for x in columns]
    most = int(np.abs(ranks).argmax())
    return f", most of all where {parameters[most]} is {'large' if ranks[most] > 0 else 'small'}"
