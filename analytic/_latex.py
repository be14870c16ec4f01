"""Hyperparameter values as LaTeX."""

from collections.abc import Iterable

# Beyond this many entries a vector or matrix would not fit on a line, and keeps its symbol.
MAX_ENTRIES = 12


def number(value: float) -> str:
    digits, _, exponent = f"{value:.6g}".partition("e")
    return rf"{digits} \times 10^{{{int(exponent)}}}" if exponent else digits


def row(values: Iterable[float]) -> str:
    return "(" + r",\ ".join(map(number, values)) + ")"


def square(rows: Iterable[Iterable[float]]) -> str:
    body = r" \\ ".join(" & ".join(map(number, entries)) for entries in rows)
    return rf"\begin{{pmatrix}} {body} \end{{pmatrix}}"


def precision_prior(g: float, h: float) -> str:
    return rf"\lambda \sim \mathrm{{Gamma}}({number(g)},\ \mathrm{{rate}} = {number(h)})"
