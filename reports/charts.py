"""Draw a chart from its record."""

from math import ceil, log10

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from bayestwin.reports import svg
from bayestwin.reports.text import number, power_of_ten, shorten
from bayestwin.results.charts import Chart, Panel, Series


def chart_figure(chart: Chart) -> Figure:
    """Call it inside `house_style`."""
    rows = -(-len(chart.panels) // chart.columns)
    columns = -(-len(chart.panels) // rows)
    size = 7.6 if columns > 1 else 5.2, 2.9 if rows == 1 else 1.9 * rows
    figure = Figure(figsize=size, layout="constrained")
    legend: dict[str, Artist] = {}
    for at, panel in enumerate(chart.panels, 1):
        axes = figure.add_subplot(rows, columns, at)
        _draw_panel(axes, panel)
        handles, labels = axes.get_legend_handles_labels()
        legend.update(zip(labels, handles, strict=True))
    if legend:
        columns = len(legend) if len(legend) <= 4 else (len(legend) + 1) // 2
        labels = [shorten(label, 40) for label in legend]
        figure.legend(legend.values(), labels, loc="outside lower center", ncols=min(columns, 4))
    return figure


def _draw_panel(axes: Axes, panel: Panel) -> None:
    for series in panel.series:
        _draw_series(axes, series)
    title, x_label = shorten(panel.title, 44), shorten(panel.x_label, 60)
    axes.set(title=title, xlabel=x_label, ylabel=shorten(panel.y_label, 44))
    for axis, is_log, set_scale in (
        (axes.xaxis, panel.log_x, axes.set_xscale),
        (axes.yaxis, panel.log_y, axes.set_yscale),
    ):
        if is_log:
            set_scale("log")
            axis.set_major_formatter(FuncFormatter(_tick))
            axis.set_minor_locator(NullLocator())
        else:
            axis.set_major_locator(MaxNLocator(5, steps=(1, 2, 5, 10)))
    # Less than two decades would have a single tick.
    low, high = axes.get_xlim()
    if panel.log_x and high < 100 * low:
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    if panel.x_ticks:
        axes.set_xticks(range(len(panel.x_ticks)), panel.x_ticks)
        axes.set_xlim(-0.6, len(panel.x_ticks) - 0.4)
    if panel.y_limits:
        axes.set_ylim(panel.y_limits)
    if panel.linear_y:
        _compress(axes, panel.linear_y)


def _compress(axes: Axes, limit: float) -> None:
    """The linear part gets about half of the height, however far the rest reaches."""
    low, high = axes.dataLim.intervaly
    decades = max(log10(max(-low, high) / limit), 1)
    axes.set_yscale("symlog", linthresh=limit, linscale=decades)
    first, step = ceil(log10(limit) + decades / 4), ceil(decades / 3)
    powers = range(first, min(ceil(log10(limit) + decades) + 1, 308), step)
    ticks = [limit / 2, limit, *(10.0**power for power in powers)]
    axes.set_yticks([0, *(x for x in ticks if x <= high), *(-x for x in ticks if -x >= low)])
    axes.yaxis.set_major_formatter(FuncFormatter(_tick))
    axes.yaxis.set_minor_locator(NullLocator())
    axes.set_ylim(min(1.1 * low, -limit / 20), max(1.1 * high, limit / 20))
    for edge in (edge for edge in (-limit, limit) if low < edge < high):
        axes.axhline(edge, color=svg.GREY, linestyle=":", linewidth=0.8)


def _draw_series(axes: Axes, series: Series) -> None:
    colour, label = getattr(svg, series.colour.upper()), series.label or None
    x, y = series.x, series.y
    match series.style:
        case "line" | "dashed":
            axes.plot(x, y, "-" if series.style == "line" else "--", color=colour, label=label)
        case "points" | "rings":
            marker = {"ms": 3.5} if series.style == "points" else {"ms": 7, "mfc": "none"}
            errors = series.errors or None
            axes.errorbar(x, y, errors, fmt="o", color=colour, label=label, zorder=3, **marker)
        case "steps":
            axes.stairs(y, x, fill=True, color=colour, alpha=0.5, linewidth=0, label=label)
        case "band":
            axes.fill_between(x, y, series.upper, color=colour, alpha=0.3, linewidth=0, label=label)
        case "bars":
            axes.bar(x, y, 0.6, color=colour, alpha=0.6, label=label)
        case "upright":
            axes.axvline(x[0], color=colour, linestyle=":", label=label)


def _tick(value: float, _: object) -> str:
    """Without Matplotlib's mathematics, which the house style turns off."""
    if value < 0:
        return f"−{_tick(-value, None)}"
    if not value or 1e-3 <= value <= 1e3:
        return number(value, "g")
    digit, _, exponent = f"{value:.0e}".partition("e")
    return f"{digit}×" * (digit != "1") + power_of_ten(int(exponent))
