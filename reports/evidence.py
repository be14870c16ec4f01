"""Estimated evidences in the terminal and in a notebook."""

from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from bayestwin.reports import sources
from bayestwin.reports.document import Block, Cited, Document, DocumentSection, Items
from bayestwin.reports.formats.terminal import print_tables
from bayestwin.reports.text import bayes_factor, number, one_line, with_error
from bayestwin.results.charts import TextTable
from bayestwin.results.evidence import BridgeEstimate, EvidenceResult, ModelEvidence

_CAPTION = "Estimates in nats, ± one standard error"
_METHODS = {"derived": "derived", "smc": "SMC"}


def print_evidence(result: EvidenceResult, console: Console) -> None:
    print_tables([_table(result)], console)
    for sentence in _bayes_factors(result):
        console.print(Text(f"\n{one_line(sentence)}"), soft_wrap=True)
    for label, texts in (("Warning", _warnings(result)), ("Note", _notes(result))):
        for text in texts:
            console.print(Text(f"\n{label}: {one_line(text)}"))


def document(result: EvidenceResult | BridgeEstimate) -> Document:
    if isinstance(result, BridgeEstimate):
        found = with_error(result.log_evidence, result.se)
        said = [Items.of(*result.warnings, status="warning"), Items.of(*result.notes)]
        return Document("Evidence", f"By bridge sampling the log evidence is {found} nats.", said)
    best = max(result.models, key=lambda model: model.probability or 0)
    if len(result.models) > 1:
        headline = f"The most probable model is {best.name} (probability {_standing(best)[1]})."
    else:
        headline = f"The log evidence is {_value(best)} nats."
    return Document(
        "Evidence",
        headline + ("" if result.reliable else " Do not rely on this: see the warnings."),
        [*evidence_blocks(result), DocumentSection("Methods", [cited_methods(result)])],
        status="" if result.reliable else "warning",
    )


def evidence_blocks(result: EvidenceResult) -> list[Block]:
    warnings = Items.of(*_warnings(result), status="warning")
    return [_table(result), Items.of(*_bayes_factors(result)), warnings, Items.of(*_notes(result))]


def cited_methods(result: EvidenceResult) -> Cited:
    sentences: list[tuple[str, list[sources.Source]]] = []
    derived, sampled = ([m.name for m in result.models if m.method == way] for way in _METHODS)
    weighted = [m.name for m in result.models if m.effective_size]
    exact = [name for name in derived if name not in weighted]
    for names, how in ((exact, "exact integrals and quadrature"), (weighted, "weighted draws")):
        if names:
            sentence = (
                f"The log evidence{_of(names, result)} was derived with bayestwin from the "
                f"structure of the model, by {how}."
            )
            sentences.append((sentence, []))
    if sampled:
        sentences.append(
            (
                f"The log evidence{_of(sampled, result)} was estimated with bayestwin by "
                f"independent runs of sequential Monte Carlo (seed {result.seed}), whose spread "
                "gave its standard error.",
                [sources.SMC],
            )
        )
    if any(model.bridge for model in result.models):
        sentences.append(("It was checked by bridge sampling.", [sources.BRIDGE_SAMPLING]))
    if len(result.models) > 1:
        sentences.append(("Models were compared by their Bayes factors.", [sources.BAYES_FACTORS]))
    return Cited(sentences)


def _of(names: list[str], result: EvidenceResult) -> str:
    return "" if len(names) == len(result.models) else f" of {', '.join(names)}"


def _value(model: ModelEvidence) -> str:
    return "undefined" if model.log_evidence is None else with_error(model.log_evidence, model.se)


def _table(result: EvidenceResult) -> TextTable:
    compared = ["log Bayes factor", "probability"] if len(result.models) > 1 else []
    rows = tuple(
        (m.name, _value(m), *_standing(m), _method(m), "yes" if m.reliable else "NO")
        for m in result.models
    )
    header = "model", "log evidence", *compared, "method", "reliable"
    return TextTable(caption=_CAPTION, header=header, rows=rows)


def _method(model: ModelEvidence) -> str:
    return "weighted" if model.effective_size else _METHODS[model.method]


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
    return [with_error(factor, se) if factor or se else "0", probability]


def _bayes_factors(result: EvidenceResult) -> Iterator[str]:
    """Of the model with the largest evidence against each other one."""
    compared = [(m.log_bayes_factor, m) for m in result.models if m.log_bayes_factor is not None]
    compared.sort(key=lambda pair: -pair[0])
    for log, model in compared[1:]:
        yield (
            f"For {compared[0][1].name} against {model.name}, BF₁₀ = {bayes_factor(-log)} "
            f"(log BF₁₀ = {with_error(-log, model.log_bayes_factor_se)})."
        )


def _warnings(result: EvidenceResult) -> Iterator[str]:
    yield from (f"{model.name}: {text}" for model in result.models for text in model.warnings)
    if len(result.models) > 1 and not result.reliable:
        yield "One unreliable evidence makes every probability unreliable."


def _notes(result: EvidenceResult) -> Iterator[str]:
    for model in result.models:
        if size := model.effective_size:
            yield f"{model.name}: This is a weighted twin, with an effective size of {size:,.0f}."
        yield from (f"{model.name}: {text}" for text in model.notes)
    yield from result.notes
