"""The charts of an audit."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from math import floor, log, log10

from bayestwin.results.audit import Curve, Histogram, LeaveOneOut, PredictiveCheck
from bayestwin.results.charts import Chart, Panel, Series

_MOST_PANELS = 6
# On a linear scale, the data then get less than an eighth of the height.
_FLATTENED = 8
# In nats. A curve that moves less must look flat, and not fill its panel.
_FLAT = 0.5


def _chart(name: str, caption: str, panels: Iterable[Panel]) -> Iterator[Chart]:
    if shown := tuple(panels):
        yield Chart(name=name, caption=caption, panels=shown, columns=3)


def predictive(checks: Sequence[PredictiveCheck], source: str) -> Iterator[Chart]:
    """The quantiles of yes-or-no data say no more than their mean, so these have no panel."""
    drawn = [c for c in checks if not {*c.observed, *c.lower, *c.upper} <= {0, 1}]
    drawn.sort(key=lambda c: (min((s.p_value for s in c.statistics), default=1), not c.wide))
    panels = [_quantiles(check) for check in drawn[:_MOST_PANELS]]
    caption = f"The quantiles of the data, and of data sets simulated from the {source}."
    if any(panel.linear_y for panel in panels):
        caption += " The scale is linear up to a dotted line, and logarithmic beyond it."
    return _chart(f"{source} predictive", caption, panels)


def _quantiles(check: PredictiveCheck) -> Panel:
    """Where the simulations would flatten the data, the scale is compressed beyond them."""
    low, high = min(check.observed), max(check.observed)
    centre, limit = 0.0, None
    if max(check.upper) - min(check.lower) > _FLATTENED * (high - low or abs(high) or 1):
        if min(abs(low), abs(high)) > 4 * (high - low) > 0:
            centre = round((low + high) / 2, -floor(log10(high - low)))
        size = max(abs(low - centre), abs(high - centre)) or 1.0
        unit = 10.0 ** floor(log10(size))
        limit = next(step * unit for step in (1, 2, 4, 6, 8, 10) if step * unit >= 0.999 * size)
    x = check.probabilities if len(check.probabilities) > 1 else (0.0, 1.0)
    data, *band = (
        tuple(y - centre for y in ys)
        for ys in (check.observed, check.lower, check.median, check.upper)
    )
    lower, median, upper = (y * (len(x) // len(y)) for y in band)
    series = (
        Series(style="band", x=x, y=lower, upper=upper, colour="sky", label="simulated, 90%"),
        Series(style="line", x=x, y=median, label="simulated, median"),
        Series(style="points", x=check.probabilities, y=data, colour="ink", label="data"),
    )
    label = "quantile" + f" {'−' if centre > 0 else '+'} {abs(centre):.10g}" * bool(centre)
    return Panel(
        title=check.variable, x_label="probability", y_label=label, series=series, linear_y=limit
    )


def histograms(found: Sequence[Histogram], twin: str) -> Iterator[Chart]:
    def panel(each: Histogram) -> Panel:
        series = [Series(style="steps", x=each.edges, y=each.heights, label="draws")]
        if each.twin:
            middles = tuple((a + b) / 2 for a, b in pairwise(each.edges))
            series.append(Series(style="line", x=middles, y=each.twin, colour="ink", label=twin))
        return Panel(title=each.name, x_label="", y_label="", series=tuple(series))

    caption = "Marginal posteriors of the leading quantities, as histograms of the draws."
    if any(each.twin for each in found):
        caption += " The line joins the twin's values for the same bins, which have a small error."
    return _chart("posterior", caption, map(panel, found))


def calibration(found: Sequence[LeaveOneOut]) -> Iterator[Chart]:
    def panel(loo: LeaveOneOut) -> Panel:
        x = tuple(at / (len(loo.pit_ecdf) - 1) for at in range(len(loo.pit_ecdf)))
        half = min(loo.pit_bound or 0, 1)
        series = (
            Series(style="band", x=(0, 1), y=(-half,) * 2, upper=(half,) * 2, colour="sky"),
            Series(
                style="line", x=x, y=loo.pit_ecdf, colour="vermilion" if loo.flagged else "blue"
            ),
        )
        return Panel(title=loo.variable, x_label="LOO-PIT", y_label="ECDF − uniform", series=series)

    caption = (
        "Where each observation falls in its leave-one-out prediction. Under a right model these "
        "probabilities are uniform, and the line stays inside the band."
    )
    shown = sorted((loo for loo in found if loo.pit_ecdf), key=lambda loo: not loo.flagged)
    return _chart("loo-pit", caption, map(panel, shown[:_MOST_PANELS]))


def curves(found: Sequence[Curve]) -> Iterator[Chart]:
    """Those of one model."""
    for curve in found:
        if curve.method == "refitted":
            caption = (
                f"{_plotted(curve)}, computed afresh at each value of {curve.name}. The band is "
                "± 2 standard errors."
            )
            yield Chart(name=f"vary {curve.name}", caption=caption, panels=(_curve(curve),))
    if panels := tuple(_curve(curve) for curve in found if curve.method == "reweighted"):
        caption = (
            f"{_plotted(found[0])}, as one prior at a time is stretched about its centre, or from "
            "zero if it is positive. "
            + "A prior that both models have is stretched in both. "
            * bool(found[0].against)
            + "It comes from reweighted draws, and a curve ends where they can no longer tell. "
            "The band is ± 2 standard errors."
        )
        yield Chart(name="widened priors", caption=caption, panels=panels, columns=3)


def _plotted(curve: Curve) -> str:
    if curve.against:
        return f"The log Bayes factor of {curve.model} against {curve.against}"
    return "The log evidence minus that of the model as written"


def _curve(curve: Curve) -> Panel:
    x, y = curve.values, curve.log_bayes_factor
    lower, upper = (tuple(a + k * se for a, se in zip(y, curve.se, strict=True)) for k in (-2, 2))
    series = [
        Series(style="band", x=x, y=lower, upper=upper, colour="sky"),
        Series(style="line", x=x, y=y),
    ]
    if curve.as_written is not None and x[0] <= curve.as_written <= x[-1]:
        series += [
            Series(style="upright", x=(curve.as_written,), colour="grey", label="as written")
        ]
    if curve.against and min(map(abs, y)) < log(100):
        series += [Series(style="dashed", x=(x[0], x[-1]), y=(0, 0), colour="grey", label="even")]
    if turns := tuple(turn.at for turn in curve.turns if turn.factor == 1):
        zeros = (0.0,) * len(turns)
        series += [Series(style="rings", x=turns, y=zeros, colour="vermilion", label="turn")]
    is_refitted, middle = curve.method == "refitted", (min(lower) + max(upper)) / 2
    is_flat = max(upper) - min(lower) < _FLAT and not (curve.against and abs(middle) < log(100))
    return Panel(
        title="" if is_refitted else curve.name,
        x_label=curve.name if is_refitted else "relative width of the prior",
        y_label="log Bayes factor" if curve.against else "Δ log evidence",
        series=tuple(series),
        log_x=x[0] > 0,
        y_limits=(middle - _FLAT, middle + _FLAT) if is_flat else None,
    )
