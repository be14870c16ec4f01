"""Estimated evidences in the terminal and in a notebook."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from bayestwin.reports.page import render_page
from bayestwin.reports.text import number, one_line, with_error
from bayestwin.results.evidence import BridgeEstimate, EvidenceResult, ModelEvidence

if TYPE_CHECKING:
    from rich.console import Console

type Estimated = EvidenceResult | BridgeEstimate


def print_evidence(result: EvidenceResult, console: "Console") -> None:
    from rich import box
    from rich.table import Table
    from rich.text import Text

    header, *rows = _rows(result)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    table.add_column(header[0], overflow="fold")
    for heading in header[1:]:
        table.add_column(heading, justify="right", overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    console.print(table)
    for label, remark in _remarks(result):
        console.print(Text(f"\n{label}: {remark}"))


def render_evidence(result: Estimated) -> str:
    """HTML that takes the notebook's styles."""
    header, *rows = _rows(result)
    return render_page("evidence.html", header=header, rows=rows, remarks=list(_remarks(result)))


def _rows(result: Estimated) -> Iterator[list[str]]:
    if isinstance(result, BridgeEstimate):
        yield ["method", "log evidence"]
        yield ["bridge sampling", with_error(result.log_evidence, result.se)]
        return
    compared = ["log Bayes factor", "probability"] if len(result.models) > 1 else []
    yield ["model", "log evidence", *compared, "reliable"]
    for model in result.models:
        estimate = with_error(model.log_evidence, model.se)
        yield [one_line(model.name), estimate, *_standing(model), "yes" if model.reliable else "NO"]


def _standing(model: ModelEvidence) -> list[str]:
    if model.probability is None or model.log_bayes_factor is None:
        return []
    factor, se = model.log_bayes_factor, model.log_bayes_factor_se
    if 0.001 < model.probability < 0.999:
        probability = with_error(model.probability, model.probability_se)
    elif model.probability > 0.5:
        probability = "> 0.999"
    else:
        probability = number(model.probability, ".2g") if model.probability else "< 1e−300"
    return [with_error(factor, se) if se else "0", probability]


def _remarks(result: Estimated) -> Iterator[tuple[str, str]]:
    if isinstance(result, BridgeEstimate):
        yield from (("Warning", warning) for warning in result.warnings)
    else:
        for model in result.models:
            for label, texts in (("Warning", model.warnings), ("Note", model.notes)):
                yield from ((label, one_line(f"{model.name}: {text}")) for text in texts)
        if len(result.models) > 1 and not result.reliable:
            yield "Warning", "One unreliable evidence makes every probability unreliable."
    yield from (("Note", one_line(note)) for note in result.notes)
