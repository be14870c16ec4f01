"""Numbers and users' text, as every format writes them."""

import math
import re
from decimal import ROUND_CEILING, Context

MISSING = "–"
# 9.95 prints as 10.0, so it belongs to the next power of ten.
_ROUNDS_UP_TO_TEN = 1 - math.log10(9.95)

# What XML cannot hold, and the control characters that would steer a terminal.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("", text)


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def shorten(text: str, width: int) -> str:
    """One line of at most `width` characters. Both ends stay, as names often differ at the end."""
    line = one_line(text)
    kept = (width - 1) // 2
    return line if len(line) <= width else f"{line[:kept]}…{line[-kept:]}"


def number(value: float | None, spec: str = ".3g") -> str:
    return MISSING if value is None else format(value, spec).replace("-", "−")


def power_of_ten(exponent: int) -> str:
    return "10" + str(exponent).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))


def bayes_factor(log: float) -> str:
    """From its logarithm: three digits, and a power of ten where it is far from 1."""
    if abs(log) < math.log(1e4):
        return number(float(f"{math.exp(log):.3g}"), "g")
    exponent = math.floor(log / math.log(10) + _ROUNDS_UP_TO_TEN)
    return f"{math.exp(log - exponent * math.log(10)):.1f} × {power_of_ten(exponent)}"


def amount(value: float | None) -> str:
    """A count or a rate, such as an ESS."""
    return number(value, ",.0f" if value is not None and value >= 100 else ".3g")


def bound(value: float) -> str:
    """Two digits, rounded up: a rounded bound must not claim more than the true one."""
    return number(float(Context(2, ROUND_CEILING).create_decimal(repr(float(value)))), "g")


def percent_bound(value: float) -> str:
    return bound(round(100 * value, 12)) + "%"


def resolved(value: float | None, scale: float | None, *, sign: str = "") -> str:
    """`value` down to the second digit of `scale`, so that 1e7 ± 0.1 keeps what matters."""
    if value is None or not scale:
        return number(value, f"{sign}.10g")
    decimals = 1 - math.floor(math.log10(abs(scale)))
    if -6 <= decimals <= 6 and abs(value) < 1e12:
        return number(value, f"{sign}z.{max(decimals, 0)}f")
    digits = decimals + 1 + math.floor(math.log10(abs(value))) if value else 1
    return number(value, f"{sign}.{min(max(digits, 1), 15)}g")


def with_error(value: float, se: float | None, *, sign: str = "") -> str:
    shown = resolved(value, se, sign=sign)
    return shown if se is None else f"{shown} ± {resolved(se, se)}"
