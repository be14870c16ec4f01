"""The validator's measured error rates, as tables and a plot."""

from itertools import cycle, groupby

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bayestwin.reports import svg
from bayestwin.reports.page import render_page
from bayestwin.reports.text import one_line, shorten
from bayestwin.results.calibration import Calibration, Rate

__all__ = ["print_calibration", "render_calibration"]

_FAULTS = {"shift": "Shift in one mean (sds)", "scale": "Relative error in one scale"}


def render_calibration(result: Calibration) -> str:
    images = [_detection_figure(result, fault) for fault in _FAULTS if result.detection]
    return render_page("calibration.html", result=result, tables=_tables(result), images=images)


def print_calibration(result: Calibration, console: Console) -> None:
    for title, (header, *rows) in _tables(result).items():
        table = Table(*header, title=title, title_justify="left", box=box.SIMPLE_HEAD)
        for row in rows:
            table.add_row(*(Text(one_line(cell)) for cell in row))
        console.print(table)
    console.print(f"validate tests each stage of these cases at {result.stage_level:.2%}.")


def _tables(result: Calibration) -> dict[str, list[list[str]]]:
    alarms = [
        [
            r.source,
            f"{r.stage}",
            f"{r.draws:,}",
            f"{r.judged:,}",
            f"{r.level:.2%}",
            _rate(r.rejected),
        ]
        for r in result.false_alarms
    ]
    faults = [
        [r.case, f"{r.fault} {r.size:g}", _rate(r.failed), _rate(r.passed)]
        for r in result.detection
    ]
    tables = {
        "False alarms at one stage": [
            ["Source", "Stage", "Draws", "Judged", "Level", "Rejected (95% interval)"],
            *alarms,
        ],
        "Planted faults": [["Case", "Fault", "Failed (95% interval)", "Passed"], *faults],
    }
    return {title: rows for title, rows in tables.items() if len(rows) > 1}


def _rate(rate: Rate) -> str:
    return f"{rate.count}/{rate.trials} ({100 * rate.lower:.3g}–{100 * rate.upper:.3g}%)"


def _detection_figure(result: Calibration, fault: str) -> svg.Image:
    colours = cycle([svg.BLUE, svg.VERMILION, svg.GREEN, svg.ORANGE, svg.SKY])
    rows = [row for row in result.detection if row.fault == fault]
    with svg.house_style():
        figure = Figure(figsize=(5, 3), layout="constrained")
        axes = figure.subplots()
        for (case, group), colour, marker in zip(
            groupby(rows, key=lambda row: row.case), colours, cycle("os^Dv<")
        ):
            sizes, rates = zip(*((row.size, row.failed) for row in group), strict=True)
            axes.errorbar(
                sizes,
                [r.rate for r in rates],
                [[r.rate - r.lower for r in rates], [r.upper - r.rate for r in rates]],
                color=colour,
                marker=marker,
                markersize=4,
                elinewidth=0.6,
                label=shorten(one_line(case), 24),
            )
        axes.axhline(0.95, color=svg.GREY, linestyle=":", linewidth=0.8)
        axes.set(xlabel=_FAULTS[fault], ylabel="Runs that fail", xlim=(0, None), ylim=(-0.03, 1.03))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(loc="lower right")
        alt = f"Share of runs that fail against the size of the fault. {_FAULTS[fault]}, by case."
        return svg.embed(figure, alt=alt, name=f"detection-{fault}")
