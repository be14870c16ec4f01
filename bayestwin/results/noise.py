"""Compare the numbers of one check in two runs with what a new seed would do to them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from math import exp, hypot, inf, log, sqrt
from typing import Literal

from scipy import special

from bayestwin.results.records import Check, ParameterResult, RunSettings

# This share of the tolerance is no move: it covers rounding, and the bias of adaptive SMC.
_NEGLIGIBLE = 0.1
# The variance of a log ESS is this over the ESS, plus what tuning adds however long the chains.
_ESS_NOISE = 30.0
_TUNING_SD = 0.1
# A chain that sticks once divides the ESS by x with a chance near x^−α. The higher the ESS per
# draw was, the less room there is for that, and α is this multiple of it (benchmarks/diff.py).
_TAIL_INDEX, _TAIL_INDEX_IF_DIVERGENT, _LEAST_TAIL_INDEX = 20.0, 10.0, 5.0
# An ESS is itself an estimate, as uncertain as a χ² with this many times fewer df.
_ESS_PER_DF = 6
# The F test takes runs to be normal. They are skewed, so this factor on their sd is let go.
_SPREAD_ALLOWANCE = 2.0


@dataclass(frozen=True)
class NoiseTest:
    """`p_value` is the chance of such a change under a new seed, for this comparison alone.

    `p_if_regular` is the smaller chance for chains that never stick. It shows a change, but is
    not enough for a regression.
    """

    kind: Literal["moved", "efficiency"]
    p_value: float
    message: str
    is_worse: bool = True
    p_if_regular: float = 1.0


def compare(old: Check, new: Check, settings: RunSettings, *, runs: bool) -> list[NoiseTest]:
    """`runs` says that errors come from the spread of independent runs, not from an ESS."""
    found = [*_sampling_efficiency(old, new), *_divergences(old, new)]
    sizes = (_runs(old), _runs(new)) if runs and min(_runs(old), _runs(new)) > 1 else None
    if sizes:
        found += _spread(old, new, sizes)
    found += _evidence(old, new, sizes, _NEGLIGIBLE * (settings.evidence_tolerance or 0.0))
    earlier = {parameter.name: parameter for parameter in old.parameters}
    for now in new.parameters:
        if before := earlier.get(now.name):
            found += _parameter(before, now, sizes, _NEGLIGIBLE * (settings.tolerance or 0.0))
    return found


@dataclass(frozen=True)
class _Estimate:
    value: float
    se: float


def _move(
    what: str,
    pair: tuple[_Estimate, _Estimate],
    truth: float | None,
    negligible: float,
    runs: tuple[int, int] | None,
    df: float = inf,
) -> NoiseTest:
    """A two-sample t test. A move towards the old run's reference, `truth`, is no harm."""
    old, new = pair
    se = hypot(old.se, new.se)
    if runs:
        # Under a new seed both runs have one variance, so pooling is exact where Welch is not.
        (m, n), df = runs, sum(runs) - 2
        pooled = hypot(old.se * sqrt(m * (m - 1)), new.se * sqrt(n * (n - 1))) / sqrt(df)
        se = max(se, pooled * sqrt(1 / m + 1 / n))
    shift = new.value - old.value
    se = max(se, 1e-12 * abs(old.value), 1e-300)
    p_value = float(2 * special.stdtr(df, -max(abs(shift) - negligible, 0) / se))
    is_worse = truth is None or abs(new.value - truth) > abs(old.value - truth)
    digits = 3 + int(min(log(1 + abs(old.value) / (abs(shift) or 1), 10), 14))
    message = (
        f"{what} moved from {old.value:.{digits}g} to {new.value:.{digits}g} "
        f"(joint error {se:.2g}){'' if is_worse else ', towards the reference'}"
    )
    return NoiseTest("moved", p_value, message, is_worse)


def _evidence(
    old: Check, new: Check, runs: tuple[int, int] | None, negligible: float
) -> Iterator[NoiseTest]:
    if old.estimate is None or new.estimate is None or old.se is None or new.se is None:
        return
    pair = _Estimate(old.estimate, old.se), _Estimate(new.estimate, new.se)
    yield _move("the log evidence", pair, old.reference, negligible, runs)


def _parameter(
    old: ParameterResult, new: ParameterResult, runs: tuple[int, int] | None, negligible: float
) -> Iterator[NoiseTest]:
    """Moments where they exist, so that a model that moves with its reference shows too."""
    df = max(min(old.ess, new.ess) / _ESS_PER_DF, 1.0)
    before, now = _moments(old), _moments(new)
    if before and now and old.reference_sd:
        names, truths = ("mean", "sd"), (old.reference_mean, old.reference_sd)
        negligible *= old.reference_sd
    else:
        before, now = _errors(old), _errors(new)
        names, truths = ("error in the mean", "error in the scale"), (0.0, 0.0)
    for i, share in enumerate((negligible, negligible / 2)):
        yield _move(
            f"the {names[i]} of {new.name}", (before[i], now[i]), truths[i], share, runs, df
        )


def _moments(p: ParameterResult) -> tuple[_Estimate, _Estimate] | None:
    if p.mean is None or p.sd is None or p.reference_mean is None or not p.reference_sd:
        return None
    unit = p.reference_sd
    return _Estimate(p.mean, p.mean_error_se * unit), _Estimate(p.sd, p.scale_error_se * unit)


def _errors(p: ParameterResult) -> tuple[_Estimate, _Estimate]:
    return _Estimate(p.mean_error, p.mean_error_se), _Estimate(p.scale_error, p.scale_error_se)


def _sampling_efficiency(old: Check, new: Check) -> Iterator[NoiseTest]:
    if not (old.ess and old.ess_per_draw) or new.ess_per_draw is None:
        return
    # The new run's noise is that of the ESS it should have had: a collapse must not excuse itself.
    expected = old.ess_per_draw * (total_draws(new) or total_draws(old))
    sd = sqrt(_ESS_NOISE / old.ess + _ESS_NOISE / max(expected, 1e-300) + 2 * _TUNING_SD**2)
    # Above one per draw, an ESS is too noisy to compare.
    before = min(old.ess_per_draw, 1.0)
    drop = log(before) - log(max(new.ess_per_draw, 1e-300))
    if old.divergences or new.divergences:
        index = _TAIL_INDEX_IF_DIVERGENT * before
    else:
        index = max(_TAIL_INDEX * before, _LEAST_TAIL_INDEX)
    regular, stuck = float(special.ndtr(-drop / sd)), exp(-index * max(drop, 0))
    message = f"ESS per draw fell from {old.ess_per_draw:.2g} to {new.ess_per_draw:.2g}"
    yield NoiseTest("efficiency", max(regular, stuck), message, p_if_regular=regular)


def _divergences(old: Check, new: Check) -> Iterator[NoiseTest]:
    """Divergences come in bursts, so each of four chains gets an exponential rate of its own."""
    before, now = total_draws(old), total_draws(new)
    if old.divergences is None or new.divergences is None or not (before and now):
        return
    # Two more stand in for the Poisson noise of a small count.
    ratio = (new.divergences / now) / ((old.divergences + 2) / before)
    message = (
        f"divergences rose from {old.divergences:,} in {before:,.0f} draws "
        f"to {new.divergences:,} in {now:,.0f}"
    )
    # A model that diverged before has somewhere to stick, and one long burst is likelier.
    df = 4 if old.divergences else 8
    yield NoiseTest("efficiency", float(special.fdtrc(df, df, ratio)), message)


def _spread(old: Check, new: Check, runs: tuple[int, int]) -> Iterator[NoiseTest]:
    """An F test on the variance between runs, at an equal number of particles."""
    before, now = _sd_of_a_run(old), _sd_of_a_run(new)
    if not before or not now:
        return
    particles = [max(check.stages[-1].draws, 1) for check in (old, new)]
    factor = now / before * sqrt(particles[1] / particles[0]) / _SPREAD_ALLOWANCE
    p_value = float(special.fdtrc(runs[1] - 1, runs[0] - 1, factor * factor))
    message = f"the sd between runs rose from {before:.2g} to {now:.2g}"
    yield NoiseTest("efficiency", p_value, message + (" nats" if new.runs else " posterior sds"))


def _sd_of_a_run(check: Check) -> float:
    se = check.se or max((parameter.mean_error_se for parameter in check.parameters), default=0.0)
    # Deterministic estimates differ by rounding alone.
    return max(se * sqrt(_runs(check)), 1e-6) if check.runs or se else 0.0


def _runs(check: Check) -> int:
    return check.stages[-1].runs if check.stages else 0


def total_draws(diagnostics: Check) -> float:
    ess, per_draw = diagnostics.ess, diagnostics.ess_per_draw
    return ess / per_draw if ess and per_draw else 0.0
