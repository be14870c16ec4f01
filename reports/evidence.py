"""Estimated evidences in the terminal and in a notebook."""

from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from bayestwin.reports.tables import print_tables, render_tables
from bayestwin.reports.text import number, one_line, with_error
from bayestwin.results.charts import TextTable
from bayestwin.results.evidence import BridgeEstimate, EvidenceResult, ModelEvidence

_CAPTION = "Estimates in nats, ± one standard error"


def print_evidence(result: EvidenceResult, console: Console) -> None:
    print_tables([_table(result)], console)
    for label, texts in (("Warning", _warnings(result)), ("Note", _notes(result))):
        for text in texts:
            console.print(Text(f"\n{label}: {one_line(text)}"))


def for_notebook(result: EvidenceResult | BridgeEstimate) -> str:
    if isinstance(result, EvidenceResult):
        return render_tables([_table(result)], warnings=_warnings(result), notes=_notes(result))
    row = "bridge sampling", with_error(result.log_evidence, result.se)
    table = TextTable(caption=_CAPTION, header=("method", "log evidence"), rows=(row,))
    return render_tables([table], warnings=result.warnings, notes=result.notes)


def _table(result: EvidenceResult) -> TextTable:
    compared = ["log Bayes factor", "probability"] if len(result.models) > 1 else []
    rows = tuple(
        (m.name, with_error(m.log_evidence, m.se), *_standing(m), "yes" if m.reliable else "NO")
        for m in result.models
    )
    header = "model", "log evidence", *compared, "reliable"
    return TextTable(caption=_CAPTION, header=header, rows=rows)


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


def _warnings(result: EvidenceResult) -> Iterator[str]:
    yield from (f"{model.name}: {text}" for model in result.models for text in model.warnings)
    if len(result.models) > 1 and not result.reliable:
        yield "One unreliable evidence makes every probability unreliable."


def _notes(result: EvidenceResult) -> Iterator[str]:
    yield from (f"{model.name}: {text}" for model in result.models for text in model.notes)
    yield from result.notes
