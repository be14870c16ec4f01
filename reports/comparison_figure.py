"""The figure of a comparison: a row for each engine, and a dot for each parameter."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bayestwin.reports.svg import BLUE, GREY, INK, PALE, VERMILION
from bayestwin.reports.text import shorten
from bayestwin.results.comparison import Comparison, EngineResult

_COLOURS = {"pass": BLUE, "fail": VERMILION}
# More dots than this overlap at the figure's width.
_MOST_DOTS = 150
# The steps of the golden ratio spread dots evenly across a row.
_GOLDEN = 0.618034


def comparison_figure(result: Comparison) -> Figure:
    """Call it inside `house_style`."""
    rows, tolerance = result.engines, result.settings.tolerance or 0.0
    # Each panel's field, title, right value and half-width of the band.
    panels = [
        ("mean_error", "Error of the mean, sds", 0.0, tolerance),
        ("sd_ratio", "sd / reference's sd", 1.0, tolerance / 2),
        ("tail_error", "Error of a tail quantile, sds", 0.0, 0.0),
    ][: 2 + any(row.tail_error is not None for row in rows)]
    widths = [3] * len(panels) + [2] * any(row.seconds for row in rows)
    figure = Figure(figsize=(7.6, 0.8 + 0.55 * len(rows)), layout="constrained")
    grid = figure.subplots(1, len(widths), sharey=True, width_ratios=widths)
    for axes, (field, title, right, band) in zip(grid, panels, strict=False):
        axes.axvspan(right - band, right + band, color=PALE, linewidth=0)
        axes.axvline(right, color=GREY, linewidth=0.6)
        axes.set_title(title)
        for at, row in enumerate(rows):
            _dots(axes, at, row, field)
        _name_the_worst(axes, rows, field, right)
    if len(widths) > len(panels):
        _times(grid[-1], rows)
    for axes in grid:
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=(1, 2, 5, 10)))
        axes.tick_params(axis="y", length=0, labelcolor=INK)
        axes.spines["left"].set_visible(False)
    grid[0].set_yticks(range(len(rows)), [f"{shorten(r.name, 22)}\n{r.verdict}" for r in rows])
    grid[0].set_ylim(len(rows) - 0.6, -0.6)
    return figure


def _values(row: EngineResult, field: str) -> list[tuple[float, str]]:
    return [(x, each.name) for each in row.parameters if (x := getattr(each, field)) is not None]


def _dots(axes: Axes, at: int, row: EngineResult, field: str) -> None:
    values = sorted(x for x, _ in _values(row, field))
    # Of thousands, evenly spaced ones with both ends look the same.
    shown = values[: -1 : len(values) // _MOST_DOTS + 1] + values[-1:]
    heights = [at + 0.3 * ((0.5 + k * _GOLDEN) % 1 - 0.5) for k in range(len(shown))]
    colour = _COLOURS.get(row.verdict, GREY)
    axes.plot(shown, heights, "o", color=colour, markersize=3, alpha=0.65, markeredgewidth=0)


def _name_the_worst(axes: Axes, rows: Sequence[EngineResult], field: str, right: float) -> None:
    middle = sum(axes.get_xlim()) / 2
    for at, row in enumerate(rows):
        if row.verdict != "pass" and (values := _values(row, field)):
            x, name = max(values, key=lambda pair: abs(pair[0] - right))
            side = "left" if x < middle else "right"
            axes.text(x, at - 0.24, shorten(name, 16), size=7, horizontalalignment=side)


def _times(axes: Axes, rows: Sequence[EngineResult]) -> None:
    fitting = [row.seconds or 0.0 for row in rows]
    compiling = [row.compile_seconds or 0.0 for row in rows]
    axes.barh(range(len(rows)), fitting, 0.4, color=GREY)
    axes.barh(range(len(rows)), compiling, 0.4, left=fitting, color=PALE)
    axes.set_title("Time, s")
