"""The figures of a validation report. Call them inside `house_style`."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bayestwin.reports.svg import BLUE, GREY, INK, PALE, SKY, VERMILION
from bayestwin.reports.text import number, shorten
from bayestwin.results.records import Check, DensityPlot, EcdfPlot, ParameterResult


def draw_parameter(parameter: ParameterResult) -> Figure:
    """The draws under the reference's density, beside their ECDF difference."""
    figure = Figure(figsize=(4.6, 1.85))
    mark = f"  ({parameter.reading or 'flagged'})" if parameter.flagged else ""
    title = shorten(parameter.name, 55 - max(len(mark), 11)) + mark
    figure.text(0.02, 0.9, title, weight="bold", size=9.5)
    if density := parameter.density:
        width = 0.42 if parameter.ecdf else 0.92
        _density(figure.add_axes((0.04, 0.23, width, 0.6)), density)
    if ecdf := parameter.ecdf:
        left = 0.6 if density else 0.12
        colour = VERMILION if parameter.flagged else BLUE
        _ecdf(figure.add_axes((left, 0.23, 0.97 - left, 0.6)), ecdf, colour)
    return figure


def describe_parameter(parameter: ParameterResult, context: str) -> str:
    described = []
    if density := parameter.density:
        described.append(
            "a histogram of the draws" + (" under the reference's density" if density.x else "")
        )
    if ecdf := parameter.ecdf:
        points = zip(ecdf.lower, ecdf.difference, ecdf.upper, strict=True)
        course = "stays inside" if all(low <= d <= up for low, d, up in points) else "leaves"
        described.append(f"the ECDF difference, which {course} its {_coverage(ecdf)} band")
    return (
        f"{parameter.name} in {context}: {', and '.join(described)}. Error in the mean "
        f"{number(parameter.mean_error, '+.3f')} sds, in the scale "
        f"{number(parameter.scale_error, '+.1%')}."
    )


def _density(axes: Axes, plot: DensityPlot) -> None:
    if plot.heights:
        axes.stairs(plot.heights, plot.edges, fill=True, color=SKY, alpha=0.6, linewidth=0)
    axes.plot(plot.x, plot.density, color=INK)
    axes.set_ylim(bottom=0)
    axes.spines["left"].set_visible(False)
    axes.yaxis.set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.set_xlabel("draws; line: reference" if plot.x else "draws", loc="left")
    axes.xaxis.set_label_coords(0, -0.23)


def _ecdf(axes: Axes, plot: EcdfPlot, colour: str) -> None:
    axes.fill_between(plot.probability, plot.lower, plot.upper, color=PALE, linewidth=0)
    axes.plot((0, 1), (0, 0), color=GREY, linewidth=0.5)
    axes.plot(plot.probability, plot.difference, color=colour)
    axes.set_xlim(0, 1)
    axes.set_xticks((0, 0.5, 1), ("0", "0.5", "1"))
    axes.yaxis.set_major_locator(MaxNLocator(3, symmetric=True, steps=(1, 2, 5, 10)))
    axes.set_xlabel(f"ECDF − uniform; {_coverage(plot)} band")
    axes.xaxis.set_label_coords(0.5, -0.23)
    axes.yaxis.set_label_coords(0, 0.5)


def _coverage(plot: EcdfPlot) -> str:
    return f"{100 * plot.coverage:g}%"


def draw_evidence(check: Check) -> Figure:
    """The single runs, and the pooled estimate with its interval, against the reference."""
    assert check.estimate is not None
    origin = check.reference or 0.0
    figure = Figure(figsize=(4.6, 1.35))
    axes = figure.add_axes((0.24, 0.33, 0.73, 0.62))
    if check.reference is not None:
        axes.axvline(0, color=INK, linewidth=1, linestyle="--")
        if check.reference_se:
            axes.axvspan(-check.reference_se, check.reference_se, color=PALE, zorder=0)
    colour = VERMILION if check.verdict == "fail" else BLUE
    axes.plot([run - origin for run in check.runs], [0] * len(check.runs), "|", color=GREY, ms=9)
    if check.interval:
        axes.plot([end - origin for end in check.interval], (1, 1), color=colour, linewidth=2.2)
    axes.plot(check.estimate - origin, 1, "o", color=colour, markeredgecolor="white", ms=7)
    rows = {1: "estimate, 95%" if check.interval else "estimate"}
    if check.runs:
        rows[0] = "single runs"
    axes.set_ylim(min(rows) - 0.6, 1.6)
    axes.set_yticks(list(rows), list(rows.values()))
    axes.tick_params(left=False)
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(5))
    against = "" if check.reference is None else " − reference (dashed)"
    axes.set_xlabel(f"log evidence{against}, nats")
    return figure
