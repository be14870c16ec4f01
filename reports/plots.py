"""The one figure of any result, for a script or a notebook. It is drawn from the record alone."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from bayestwin.errors import InputError
from bayestwin.reports import svg
from bayestwin.reports.charts import chart_figure
from bayestwin.reports.comparison_figure import comparison_figure
from bayestwin.reports.document import Drawing, walk
from bayestwin.reports.frames import chosen_elements, frame_of
from bayestwin.reports.overview import urgency, worst_first
from bayestwin.reports.text import shorten
from bayestwin.reports.views import wording_of
from bayestwin.results.audit import AuditResult
from bayestwin.results.charts import Chart, Panel, Series
from bayestwin.results.comparison import Comparison
from bayestwin.results.derivation import DerivationResult
from bayestwin.results.evidence import BridgeEstimate, EvidenceResult
from bayestwin.results.fit import FitComparison
from bayestwin.results.records import DensityPlot, ParameterResult, Result
from bayestwin.results.sameness import Sameness
from bayestwin.results.shown import Shown, VarNames

# More panels or rows than these cannot be read in one figure.
MOST_PANELS, _MOST_ROWS = 12, 40
# A normal's central 95% interval, in standard errors on either side.
_MARGIN = 1.96


def plot_of(result: Shown, var_names: VarNames = None) -> Figure:
    with svg.house_style():
        drawn = _figure(result, var_names)
    # Once pyplot knows of the figure, `plt.show()` and a notebook show it.
    return plt.figure(FigureClass=lambda **_: drawn)  # type: ignore[arg-type]


def marginals_figure(
    plots: Mapping[str, DensityPlot], twin: DerivationResult, total: int
) -> Figure:
    """A twin's densities, means and intervals by ArviZ, with any draws. It has `total` elements."""
    import arviz as az
    import xarray as xr

    def dataset(values: Mapping[str, Any], axis: str, labels: list[str], kind: str = "") -> Any:
        # Rows of unequal lengths need axes of their own.
        arrays = {
            name: ((axis, f"along {name}")[: np.ndim(x)], np.array(x, float), {"kind": kind})
            for name, x in values.items()
        }
        return xr.Dataset(arrays, {axis: labels} if labels else {})

    figures = {name: twin.posterior[name] for name in plots}
    curves = {name: (plot.x, plot.density) for name, plot in plots.items()}
    bars = {n: (p.heights, p.edges[:-1], p.edges[1:]) for n, p in plots.items() if p.heights}
    stats = {
        "dist": dataset(curves, "plot_axis", ["x", "y"], "kde"),
        "credible_interval": dataset(
            {name: (s.lower, s.upper) for name, s in figures.items()},
            "ci_bound",
            ["lower", "upper"],
        ),
        "point_estimate": dataset({name: s.mean for name, s in figures.items()}, "", []),
    }
    # ArviZ takes its panels from a fit, and here computes nothing from it.
    panels = xr.Dataset({name: (("chain", "draw"), np.zeros((1, 1))) for name in plots})
    rows = -(-len(plots) // 4)
    columns = -(-len(plots) // rows)
    size = (9.0 if columns > 2 else 6.0), 0.9 + 1.8 * rows
    with svg.house_style():
        drawn = az.plot_dist(
            panels,
            kind="kde",
            stats=stats,
            backend="matplotlib",
            col_wrap=columns,
            figure_kwargs={"figsize": size, "layout": "constrained"},
            visuals={
                "dist": {"color": svg.INK},
                "credible_interval": {"color": svg.INK, "width": 3},
                "point_estimate": {"color": svg.VERMILION, "size": 25, "zorder": 3},
                "point_estimate_text": False,
                "title": False,
            },
        )
        if bars:
            labels = ["histogram", "left_edges", "right_edges"]
            histograms = dataset(bars, "plot_axis", labels)
            drawn.map(az.visuals.hist, "draws", data=histograms, color=svg.SKY, alpha=0.6, zorder=0)
        for name, plot in plots.items():
            axes = drawn.get_target(name, {})
            axes.set_title(shorten(name, 32))
            axes.locator_params("x", nbins=4)
            axes.set_ylim(top=1.05 * max(*plot.density, *plot.heights))
        legend = {
            f"{'weighted' if twin.is_weighted else 'exact'} twin": Line2D([], [], color=svg.INK),
            f"its mean and central {100 * twin.prob:g}%": Line2D(
                [], [], color=svg.INK, linewidth=3, marker="o", mfc=svg.VERMILION, mew=0
            ),
        }
        entries = legend | ({"draws": Patch(color=svg.SKY, alpha=0.6, linewidth=0)} if bars else {})
        figure: Figure = drawn.get_viz("figure")
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=3)
        if len(plots) < total:
            figure.suptitle(f"{len(plots)} of {total:,} elements; var_names chooses others")
    return figure


def _figure(result: Any, var_names: VarNames) -> Figure:
    if isinstance(result, Result) and (panels := _marginals(result, var_names)):
        return chart_figure(Chart(name="draws", caption="", panels=panels))
    if isinstance(result, Comparison) and var_names is None:
        return comparison_figure(result)
    frame = frame_of(result, var_names).head(_MOST_ROWS)
    names = [", ".join(each) if isinstance(each, tuple) else str(each) for each in frame.index]
    if isinstance(result, EvidenceResult | BridgeEstimate | FitComparison):
        # Under an improper prior only the Bayes factors exist.
        column = "log_evidence" if frame["log_evidence"].notna().all() else "log_bayes_factor"
        margin = _MARGIN * frame.get("se", 0.0)
        ends = frame[column] - margin, frame[column] + margin
        return _intervals(names, frame[column], *ends, f"{column.replace('_', ' ')}, nats")
    if isinstance(result, Sameness) and names:
        ends = frame["shift"] - _MARGIN * frame["se"], frame["shift"] + _MARGIN * frame["se"]
        return _intervals(names, frame["shift"], *ends, "mean in B less that in A, in sds")
    if names and (isinstance(result, AuditResult) or hasattr(result, "posterior")):
        label = f"mean and central {getattr(result, 'prob', 0.95):.0%} interval"
        return _intervals(names, frame["mean"], frame["lower"], frame["upper"], label)
    for block in walk(wording_of(result).document(result).blocks):
        if isinstance(block, Chart | Drawing):
            return chart_figure(block) if isinstance(block, Chart) else block.draw()
    raise InputError("this result has nothing to plot")


def _marginals(result: Result, var_names: VarNames) -> tuple[Panel, ...]:
    """The worst element of each variable comes before the second worst of any."""
    checks = [(c, k) for c in result.cases for k in c.checks if k.kind != "predictive"]
    checks = sorted((pair for pair in checks if pair[1].parameters), key=lambda p: urgency(p[1]))
    chosen = set(chosen_elements((p.name for _, k in checks for p in k.parameters), var_names))
    ranked: list[tuple[int, Panel]] = []
    for case, check in checks:
        where = [case.name] * (len(result.cases) > 1) + [check.engine or ""] * (len(checks) > 1)
        seen: list[str] = []
        for each in worst_first(check):
            if each.name in chosen and (each.density or each.ecdf):
                seen.append(each.name.partition("[")[0])
                ranked.append((seen.count(seen[-1]), _panel(each, ", ".join([each.name, *where]))))
    if var_names is not None and not ranked:
        raise InputError(
            "a result keeps plots of the four worst elements of each variable, and none of these"
        )
    return tuple(panel for _, panel in sorted(ranked, key=lambda pair: pair[0])[:MOST_PANELS])


def _panel(parameter: ParameterResult, title: str) -> Panel:
    """Discrete parameters and ranks have no density, and show their ECDF's difference."""
    if plot := parameter.density:
        series = (
            Series(style="steps", x=plot.edges, y=plot.heights, colour="sky", label="draws"),
            Series(style="line", x=plot.x, y=plot.density, colour="ink", label="reference"),
        )
        return Panel(title=title, x_label="", y_label="", series=series)
    ecdf = parameter.ecdf
    assert ecdf
    series = (
        Series(style="band", x=ecdf.probability, y=ecdf.lower, upper=ecdf.upper, colour="grey"),
        Series(style="line", x=ecdf.probability, y=ecdf.difference),
    )
    return Panel(title=title, x_label="", y_label="ECDF − uniform", series=series)


def _intervals(names: Sequence[str], centres: Any, lower: Any, upper: Any, label: str) -> Figure:
    figure = Figure(figsize=(5.2, 0.9 + 0.25 * len(names)), layout="constrained")
    axes, rows = figure.subplots(), range(len(names))
    axes.hlines(rows, lower, upper, color=svg.BLUE, linewidth=2)
    axes.plot(centres, rows, "o", color=svg.BLUE, markeredgecolor="white")
    axes.set_yticks(rows, [shorten(name, 30) for name in names])
    axes.set(xlabel=label, ylim=(len(names) - 0.4, -0.6))
    return figure
