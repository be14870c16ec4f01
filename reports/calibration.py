"""The validator's measured error rates, as tables and a plot."""

from functools import partial
from itertools import cycle, groupby

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from rich.console import Console

from bayestwin.reports import svg
from bayestwin.reports.document import Document, DocumentSection, Drawing, Facts
from bayestwin.reports.formats.html import page
from bayestwin.reports.formats.terminal import print_tables
from bayestwin.reports.text import one_line, shorten
from bayestwin.results.calibration import Calibration, Rate
from bayestwin.results.charts import TextTable

_FAULTS = {"shift": "Shift in one mean (sds)", "scale": "Relative error in one scale"}


def render_calibration(result: Calibration) -> str:
    return page(document(result))


def document(result: Calibration) -> Document:
    settings = result.settings
    source = settings.samplers[0] if settings.samplers else "the reference"
    methods = (
        f"Cases: {', '.join(result.cases)}. Seed {settings.seed}, {settings.chains} chains, "
        f"tolerance {settings.tolerance} sd. Faults were planted in one random parameter of draws "
        f"from {source}. Intervals are those of Clopper and Pearson."
    )
    figures = [
        Drawing(
            f"detection-{fault}",
            f"{name}: the share of runs that fail. Bars are 95% intervals; the dotted line is 95%.",
            partial(_detection_figure, result, fault),
        )
        for fault, name in _FAULTS.items()
        if any(row.fault == fault for row in result.detection)
    ]
    return Document(
        "The validator’s own error rates",
        _rule(result),
        [
            *figures,
            *_tables(result),
            DocumentSection("Methods", [methods, Facts(list(result.versions.items()))]),
        ],
    )


def print_calibration(result: Calibration, console: Console) -> None:
    print_tables(_tables(result), console)
    console.print(f"\n{_rule(result)}")


def _rule(result: Calibration) -> str:
    if result.supplied:
        return f"Supplied draws are tested once, at {result.stage_level:.2%}."
    return (
        f"On these cases each stage is tested at {result.stage_level:.2%}, and a check fails only "
        "when two stages in a row reject."
    )


def _tables(result: Calibration) -> list[TextTable]:
    alarms = TextTable(
        caption="False alarms at one stage",
        header=("Source", "Stage", "Draws", "Judged", "Level", "Rejected (95% interval)"),
        rows=tuple(
            (
                r.source,
                f"{r.stage}",
                f"{r.draws:,}",
                f"{r.judged:,}",
                f"{r.level:.2%}",
                _rate(r.rejected),
            )
            for r in result.false_alarms
        ),
    )
    faults = TextTable(
        caption="Planted faults",
        header=("Case", "Fault", "Failed (95% interval)", "Passed"),
        rows=tuple(
            (r.case, f"{r.fault} {r.size:g}", _rate(r.failed), _rate(r.passed))
            for r in result.detection
        ),
    )
    return [table for table in (alarms, faults) if table.rows]


def _rate(rate: Rate) -> str:
    return f"{rate.count}/{rate.trials} ({100 * rate.lower:.3g}–{100 * rate.upper:.3g}%)"


def _detection_figure(result: Calibration, fault: str) -> Figure:
    colours = cycle([svg.BLUE, svg.VERMILION, svg.GREEN, svg.ORANGE, svg.SKY])
    rows = [row for row in result.detection if row.fault == fault]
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
    return figure
