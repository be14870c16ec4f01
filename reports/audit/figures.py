"""An audit's numbers, each with the digits that its error supports."""

import math
from decimal import ROUND_FLOOR, Context

from bayestwin.reports.numbers import interval, supported
from bayestwin.reports.text import MISSING, bayes_factor, number, power_of_ten
from bayestwin.results.audit import Estimate, Statistic

# In nats. No Bayes factor needs more, so a smaller error is shown as this one.
_FINEST = 0.001
# Errors in this ratio are half a digit apart.
_UNLIKE = 3
# Simulations that spread over so many times the data's size have long tails. Their quantiles are
# then known to one digit at best.
_LONG_TAILED = 100
_USUAL_ESS = 400


def rough(value: float | None, digits: int = 2) -> str:
    """To so many significant digits, with a power of ten where it is very large or small."""
    if not value:
        return number(value, "g")
    mantissa, _, exponent = f"{value:.{digits - 1}e}".partition("e")
    if -4 < int(exponent) < 6:
        return number(float(f"{mantissa}e{exponent}"), f",.{max(digits - 1 - int(exponent), 0)}f")
    return f"{mantissa.replace('-', '−')} × {power_of_ten(int(exponent))}"


def effective_size(ess: float | None) -> str:
    """Two digits, rounded down. Under the 400 that is usually asked for, as a warning gives it."""
    if ess and ess < _USUAL_ESS - 0.5:
        return f"{ess:.0f}"
    return rough(ess and float(Context(2, ROUND_FLOOR).create_decimal(repr(float(ess)))))


def change(value: float, spec: str) -> str:
    """With its sign, unless it rounds to zero."""
    text = number(value, f"+z{spec}")
    return text if text.strip("+0.%") else text[1:]


def datum(value: float | None, spread: float | None = None) -> str:
    """A summary of data: a whole number as it is, and others to the third digit of the spread."""
    if value is not None and value == round(value) and abs(value) < 1e9:
        return number(value, "z.0f")
    return supported(value, None, spread or abs(value or 0)) if value is not None else MISSING


def nats(value: float, se: float | None) -> str:
    """The error is rounded up to one digit, and the value ends there."""
    error = max(se or 0, _FINEST)
    unit = 10.0 ** math.floor(math.log10(error) + 1e-9)
    error = math.ceil(error / unit - 1e-6) * unit
    decimals = max(-math.floor(math.log10(error) + 1e-9), 0)
    return f"{number(value, f'z.{decimals}f')} ± {error:.{decimals}f}"


def factor(log: float, se: float | None = None) -> str:
    """A Bayes factor from its logarithm. Its relative error is that logarithm's `se`."""
    if abs(log) >= math.log(1e4):
        return bayes_factor(log)
    return rough(math.exp(log), 3 if (se or 0) < 0.01 else 2 if (se or 0) < 0.2 else 1)


def p_value(p: float) -> str:
    """From a few thousand simulations."""
    return "< 0.001" if p < 0.001 else f"{p:.3f}" if p < 0.02 else f"{p:.2f}"


def mean_of(each: Estimate) -> str:
    return supported(each.mean, _either_way(each.mean_error), each.sd)


def quoted(each: Estimate) -> str:
    """The mean and the interval for a sentence, where the mean is no finer than the ends."""
    mean = supported(each.mean, max(_either_way(each.mean_error), min(_end_errors(each))), each.sd)
    return f"{each.name} = {mean} ({' to '.join(ends_of(each))})"


def sd_of(each: Estimate) -> str:
    """No finer than the mean beside it, if that leaves two digits."""
    error = max(_either_way(each.sd_error), min(_either_way(each.mean_error), (each.sd or 0) / 10))
    return supported(each.sd, error, each.sd)


def ends_of(each: Estimate) -> list[str]:
    return interval((each.lower, each.upper), _end_errors(each), each.sd)


def _end_errors(each: Estimate) -> list[float]:
    """Both ends have the same digits, unless one is much better known, as under a long tail."""
    errors = [*map(_either_way, each.end_errors or (each.interval_error,) * 2)]
    return [max(errors)] * 2 if max(errors) < _UNLIKE * min(errors) else errors


def _either_way(error: float | None) -> float:
    """A digit is kept only if the error spans less than its ten values."""
    return 2 * (error or 0)


def simulated_range(lower: float | None, upper: float | None, size: float) -> list[str]:
    """The ends of a range of simulations, to the second digit of that range or of the end.

    `size` is that of the data.
    """
    width = (upper or 0) - (lower or 0)
    digits = 1 if 0 < _LONG_TAILED * size < width else 2
    is_narrow = 0 < width < 2 * min(abs(lower or 0), abs(upper or 0))

    def end(x: float | None) -> str:
        if x is None or (x == round(x) and min(abs(x), width) < 100):
            return datum(x)
        return supported(x, width / 10, None) if is_narrow else rough(x, digits)

    return [end(lower), end(upper)]


def simulated(statistic: Statistic) -> list[str]:
    """The data's value, and the simulations' interval."""
    observed, lower, upper = statistic.observed, statistic.lower, statistic.upper
    spread = min(10 * ((upper or 0) - (lower or 0)), abs(observed or 0))
    return [datum(observed, spread), *simulated_range(lower, upper, abs(observed or 0))]
