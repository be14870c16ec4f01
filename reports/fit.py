"""An exact fit in the terminal, in a notebook and in files."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from bayestwin.reports import sources
from bayestwin.reports.document import Cited, Document, DocumentSection, Items
from bayestwin.reports.formats.terminal import print_tables
from bayestwin.reports.text import bayes_factor
from bayestwin.results.charts import Chart, Panel, Series, TextTable
from bayestwin.results.fit import FitComparison, FitResult, ParameterSummary, TTestResult

if TYPE_CHECKING:
    from rich.console import Console

type Fit = FitResult | FitComparison

# About a page.
_SHOWN_PREDICTIONS = 50


def print_fit(result: Fit, console: "Console") -> None:
    print_tables(_tables(result), console)


def document(result: Fit) -> Document:
    if isinstance(result, FitComparison):
        best = max(result.models, key=lambda model: model.log_probability or 0)
        headline = f"The most probable model is {best.name}, with probability {_probability(best)}."
    else:
        headline = _headline(result).partition("\n")[0] + "."
    route = "by quadrature" if getattr(result, "log_evidence_error", 0) else "in closed form"
    methods = (
        f"The posterior and the evidence of the {result.kind} model were computed {route} with "
        f"bayestwin, from {result.n:,} observations and without sampling. Intervals are central, "
        f"and hold {100 * result.prob:g}% of the posterior."
    )
    sentences: list[tuple[str, list[sources.Source]]] = [(methods, [])]
    if isinstance(result, FitComparison | TTestResult):
        sentences.append(("Models were compared by their Bayes factors.", [sources.BAYES_FACTORS]))
    return Document(
        "Exact fit",
        headline,
        [
            Items.of(*result.warnings, status="warning"),
            *_tables(result),
            *([sensitivity_chart(result)] if isinstance(result, TTestResult) else []),
            Items.of(*result.notes),
            DocumentSection("Methods", [Cited(sentences)]),
        ],
    )


def fit_files(result: Fit) -> dict[str, str]:
    """What goes beside fit.json, by file name."""
    if not isinstance(result, TTestResult):
        return {}
    from bayestwin.reports.formats.figures import as_svg

    return {"sensitivity.svg": as_svg(sensitivity_chart(result))}


def sensitivity_chart(result: TTestResult) -> Chart:
    """The Bayes factor and P(H1) against γ."""
    gammas = tuple(each.gamma for each in result.sensitivity)

    def panel(title: str, field: str, even: float) -> Panel:
        curve = tuple(getattr(each, field) for each in result.sensitivity)
        chosen = (getattr(result, field),)
        series = (
            Series(style="dashed", x=gammas, y=(even,) * len(gammas), colour="grey", label="even"),
            Series(style="line", x=gammas, y=curve),
            Series(
                style="rings", x=(result.gamma,), y=chosen, colour="vermilion", label="γ as set"
            ),
        )
        label = "γ (small: large effects are expected)"
        return Panel(title=title, x_label=label, y_label="", series=series, log_x=True)

    return Chart(
        name="t-test sensitivity",
        caption="How the t-test's answer depends on γ, the prior precision of the effect.",
        panels=(
            panel("log Bayes factor for H1", "log_bf10", 0),
            panel("P(H1 | data)", "p_h1", 0.5),
        ),
    )


def _summary_table(
    caption: str, posterior: Mapping[str, ParameterSummary], prob: float
) -> TextTable:
    return TextTable(
        caption=caption,
        header=("parameter", "mean", "sd", *tails(prob)),
        rows=tuple((_plain(name), *_figures(each)) for name, each in posterior.items()),
    )


def tails(prob: float) -> tuple[str, ...]:
    return tuple(f"{50 * (1 + side * prob):g}%" for side in (-1, 1))


def _tables(result: Fit) -> Iterator[TextTable]:
    if isinstance(result, FitComparison):
        best = max(model.log_evidence for model in result.models)
        yield TextTable(
            caption=f"{result.kind}: n = {result.n:,}, {len(result.models)} models",
            header=("model", "log evidence", "probability", "BF10 of the best against it"),
            rows=tuple(
                (
                    _plain(m.name),
                    f"{m.log_evidence:.6f}",
                    _probability(m),
                    bayes_factor(best - m.log_evidence),
                )
                for m in result.models
            ),
        )
    for model in result.models if isinstance(result, FitComparison) else [result]:
        caption = _headline(model) if model is result else _plain(model.name)
        yield _summary_table(caption, model.posterior, result.prob)
    if result.predictions:
        caption = "predictions" + ", averaged over the models" * isinstance(result, FitComparison)
        if len(result.predictions) > _SHOWN_PREDICTIONS:
            caption += f": the first {_SHOWN_PREDICTIONS}; the JSON has all"
        yield TextTable(
            caption=caption,
            header=("row", "mean", "sd", *tails(result.prob), "parameter sd", "noise sd"),
            rows=tuple(
                (str(p.row), *_figures(p), _figure(p.parameter_sd), _figure(p.noise_sd))
                for p in result.predictions[:_SHOWN_PREDICTIONS]
            ),
        )


def _headline(result: FitResult) -> str:
    start = f"{result.kind}: n = {result.n:,}, "
    if isinstance(result, TTestResult):
        return start + (
            f"BF10 = {bayes_factor(result.log_bf10)}, log BF10 = {result.log_bf10:.6f}, "
            f"P(H1) = {result.p_h1:.6g}, P(H0) = "
            f"{result.p_h0:.6g}\nUnder H1, with log evidence = {result.log_evidence:.6f}:"
        )
    error = f" ± {result.log_evidence_error:.1g}" if result.log_evidence_error else ""
    return start + f"log evidence = {result.log_evidence:.6f}{error}"


def _probability(model: FitResult) -> str:
    if not model.probability and model.log_probability is not None:
        return f"exp({model.log_probability:.6g})"
    return _figure(model.probability)


def _plain(name: str) -> str:
    return name if name.isprintable() else repr(name)[1:-1]


def _figures(summary: ParameterSummary) -> list[str]:
    """Five significant digits, or as many as it takes to tell the ends of the interval apart."""
    digits = 5
    if summary.mean and summary.sd:
        spread = math.log10(abs(summary.mean)) - math.log10(summary.sd)
        digits = min(17, max(digits, 3 + math.ceil(spread)))
    ends = [_figure(end, digits) for end in (summary.lower, summary.upper)]
    return [_figure(summary.mean, digits), _figure(summary.sd), *ends]


def _figure(value: float | None, digits: int = 5) -> str:
    return "undefined" if value is None else f"{value:.{digits}g}"
