"""Helpers that build the curves, points, panels and tables of the lessons."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayestwin.results.charts import Colour, Panel, Series, Style, TextTable
from bayestwin.teaching.sampling import LectureRun
from bayestwin.validation.suites.lectures import sine

# The colours of three ordered curves: from little data to much, or from a simple model to a
# complex one.
SHADES: tuple[Colour, ...] = ("grey", "green", "blue")
# The inputs at which curves are drawn. They reach a little beyond the sine's data at both ends.
ALONG_THE_SINE = np.linspace(-0.7, 7.0, 120)


def mark(
    style: Style, x: Any, y: Any = (), label: str = "", colour: Colour = "blue", **more: Any
) -> Series:
    """Make a `Series` from arrays. `more` may hold a band's `upper` edge, or points' `errors`."""
    floats: dict[str, Any] = {
        name: tuple(np.asarray(values, dtype=float).ravel().tolist())
        for name, values in {"x": x, "y": y, **more}.items()
    }
    return Series(style=style, label=label, colour=colour, **floats)


def panel(title: str, x_label: str, y_label: str, *series: Series, **axes: Any) -> Panel:
    return Panel(title=title, x_label=x_label, y_label=y_label, series=series, **axes)


def table(caption: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> TextTable:
    return TextTable(caption=caption, header=tuple(header), rows=tuple(map(tuple, rows)))


def histogram(draws: ArrayLike, grid: np.ndarray, bins: int = 50) -> Series:
    """Bin the draws over the range of `grid`. Draws outside it still count in the normalisation."""
    counts, edges = np.histogram(np.asarray(draws), bins, (grid[0], grid[-1]))
    return mark("steps", edges, counts / np.size(draws) / np.diff(edges), "NUTS", "orange")


def density(marginal: Any, grid: np.ndarray, label: str, colour: Colour = "blue") -> Series:
    return mark("line", grid, marginal.pdf(grid), label, colour)


def exact_and_sampled(marginal: Any, draws: ArrayLike) -> tuple[Series, Series]:
    grid = np.linspace(marginal.ppf(0.001), marginal.ppf(0.997), 150)
    return histogram(draws, grid), density(marginal, grid, "exact")


def by_smc(x: Any, y: Any, se: Any) -> Series:
    return mark("points", x, y, "SMC ± 2 se", "vermilion", errors=2 * np.asarray(se))


def sampled_evidences(run: LectureRun, x: Any, names: Iterable[str]) -> Series:
    return by_smc(x, *np.transpose([run.log_evidence(name) for name in names]))


def bands(x: np.ndarray, predictive: Any) -> tuple[Series, ...]:
    """Draw the mean, and central 95% bands for a new observation and for the noise-free curve."""
    at = predictive.columns()
    return (
        mark("band", x, at["lower"], "95% of new values", "sky", upper=at["upper"]),
        mark("band", x, at["curve_lower"], "95% for the curve", upper=at["curve_upper"]),
        mark("line", x, at["mean"], "mean"),
    )


def observed(x: Any, y: Any) -> Series:
    return mark("points", x, y, "data", "ink")


def the_sine() -> tuple[Series, Series]:
    truth = mark("dashed", ALONG_THE_SINE, np.sin(ALONG_THE_SINE), "sin x", "grey")
    return truth, observed(*sine())
