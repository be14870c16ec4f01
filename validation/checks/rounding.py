"""The step to which draws were rounded, found from the draws so that any file is covered."""

from decimal import Decimal

import numpy as np

from bayestwin.execution.seeds import derive_seed

# Floats that were never rounded print with more significant digits than this.
_MOST_DIGITS = 13
_EXAMINED = 32


def last_place(values: np.ndarray, sample: np.ndarray | None = None) -> np.ndarray:
    """A unit in each value's last place, if printed to the decimals or digits of `sample`."""
    printed = [Decimal(repr(x)) for x in (values if sample is None else sample).tolist()]
    forms = [(x if sample is None else x.normalize()).as_tuple() for x in printed]
    last, digits = min(int(f.exponent) for f in forms), max(len(f.digits) for f in forms)
    leading = np.floor(
        np.log10(np.abs(values), out=np.full(values.shape, -999.0), where=values != 0)
    )
    return 10.0 ** np.maximum(last, leading + 1 - digits)


def step_of(x: np.ndarray) -> np.ndarray | None:
    """The step at each of the draws (chain, draw), or None if they show no rounding."""
    distinct = np.unique(x)
    if not np.isfinite(distinct).all():
        return None
    sample = distinct[:: max(len(distinct) // _EXAMINED, 1)]
    steps = []
    printed = (Decimal(repr(value)).normalize() for value in sample.tolist())
    if all(len(value.as_tuple().digits) <= _MOST_DIGITS for value in printed):
        steps.append(last_place(x, sample))
    if (sample.astype(np.float32) == sample).all():
        steps.append(np.spacing(np.abs(x).astype(np.float32)).astype(float))
    if steps:
        return np.max(steps, axis=0)
    # A mapping hides the digits, but the chains still return to the same few values.
    if 1 < len(distinct) < np.count_nonzero(np.diff(x)) / 4:
        gaps = np.gradient(distinct)
        return np.minimum(gaps, 3 * np.median(gaps))[distinct.searchsorted(x)]
    return None


def largest_step(tolerance: float) -> float:
    """In sds. A step h adds h²/24 to an sd, which this keeps to a hundredth of `tolerance`."""
    return float(np.sqrt(0.24 * tolerance))


def too_coarse(name: str, step: np.ndarray, sd: float) -> str:
    """`sd` is the scale beside which the step is too large."""
    middle = float(np.median(step))
    return f"{name} is rounded to steps of {middle:.2g}, which is {middle / sd:.2g} sd"


def in_few_steps(name: str, x: np.ndarray, sd: float, tolerance: float) -> str | None:
    """For a parameter that may be discrete: few values, each of many digits, mean rounding."""
    step = step_of(x)
    if step is None or not sd or (np.median(step) == 1 and (x == x.round()).all()):
        return None
    is_coarse = largest_step(tolerance) * sd < np.median(step) < 1e-3 * np.median(np.abs(x))
    return too_coarse(name, step, sd) if is_coarse else None


def tie_breaker(seed: int = 0) -> np.random.Generator:
    """Not the generator of that seed itself, which may have made the very draws that are judged."""
    return np.random.default_rng(derive_seed(seed, "ties"))


def dithered(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each draw moved at random among the numbers that round to it. Whole numbers stay."""
    step = step_of(x) if (x != x.round()).any() else None
    return x if step is None else x + step * rng.uniform(-0.5, 0.5, x.shape)
