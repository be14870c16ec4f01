"""The document of an audit: a summary, nine sections and the methods."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from bayestwin.reports.audit import comparison, description, sections
from bayestwin.reports.audit.abstract import paragraph
from bayestwin.reports.audit.methods import cited_methods
from bayestwin.reports.document import Block, Document, DocumentSection, Item, Items, Note, filled
from bayestwin.reports.text import MISSING
from bayestwin.reports.wording import marked
from bayestwin.results.audit import AuditResult, Finding, ModelAudit, SectionName
from bayestwin.results.charts import TextTable
from bayestwin.words import count, listing

_TITLES: dict[SectionName, str] = {
    "model": "1. The model",
    "prior_predictive": "2. Prior predictive",
    "computation": "3. Computation",
    "posterior": "4. The posterior",
    "fit": "5. Fit",
    "sensitivity": "6. Sensitivity to the prior",
    "comparison": "7. Comparison",
    "reproduce": "8. To reproduce it",
    "checklist": "9. The checklist",
}
# These test something. The others only report, so the lack of a concern says nothing there.
_TESTING: dict[SectionName, str] = {
    "prior_predictive": "Prior predictive",
    "computation": "Computation",
    "fit": "Fit",
    "sensitivity": "Sensitivity",
}


def document(result: AuditResult) -> Document:
    def curves_of(model: ModelAudit) -> Iterable[Block]:
        return sections.sensitivity(model, [c for c in result.curves if c.model == model.name])

    of_each_model: dict[SectionName, Callable[[ModelAudit], Iterable[Block]]] = {
        "model": description.blocks,
        "prior_predictive": sections.prior_predictive,
        "computation": sections.computation,
        "posterior": sections.posterior,
        "fit": sections.fit,
        "sensitivity": curves_of,
    }
    of_all = {
        "comparison": comparison.blocks,
        "reproduce": sections.reproduce,
        "checklist": sections.guidelines,
    }
    top, body = summary(result), []
    for name, title in _TITLES.items():
        found = [finding for finding in result.findings if finding.section == name]
        blocks: list[Block] = [Item(f.message, _status(f), of) for f, of in _merged(found, result)]
        if name in of_all:
            blocks += of_all[name](result)
        elif len(result.models) == 1:
            blocks += of_each_model[name](result.models[0])
        else:
            told: dict[Note | TextTable, str] = {}
            for model in result.models:
                own = _said_once(of_each_model[name](model), model.name, told)
                blocks.append(DocumentSection(model.name, list(own)))
        body.append(DocumentSection(title, blocks, anchor=name.replace("_", "-")))
    methods = DocumentSection("Methods", [cited_methods(result)], anchor="methods")
    return Document(top.title, top.headline, [*top.blocks, *body, methods], top.status, top.created)


def _said_once(
    blocks: Iterable[Block], model: str, told: dict[Note | TextTable, str]
) -> Iterator[Block]:
    """Without the general notes and the tables of data that were `told` for an earlier model."""
    for block in filled(list(blocks)):
        if isinstance(block, DocumentSection):
            yield replace(block, blocks=list(_said_once(block.blocks, model, told)))
        elif isinstance(block, TextTable) and block.caption.startswith(description.DATA):
            first = told.setdefault(block, model)
            yield block if first == model else Note(f"{block.caption} are as for {first}.")
        elif isinstance(block, Note) and block.is_general:
            yield from [block] * (told.setdefault(block, model) == model)
        else:
            yield block


def summary(result: AuditResult) -> Document:
    """A paragraph for a paper, then the concerns, then each model's checks in one table."""
    raised = [f for f in result.findings if f.concern or (f.caveat and f.section in _TESTING)]
    # A wrong fit comes first, as nothing else can be reported until it is mended.
    raised.sort(key=lambda finding: (not finding.concern, finding.section != "computation"))
    items = [
        Item(
            finding.message,
            _status(finding),
            lead=", ".join(filter(None, (_TITLES[finding.section], models))),
            link=finding.section.replace("_", "-"),
        )
        for finding, models in _merged(raised, result)
    ]
    where = dict.fromkeys(_TITLES[each.section][3:].lower() for each in result.concerns)
    concerns = f"{count(len(result.concerns), 'concern')}: see {listing(list(where))}."
    caveats = sum(finding.caveat for finding in raised)
    fitted = {model.name for model in result.models if not model.is_point}
    missing = sum(
        not f.made for f in result.findings if f.section in _TESTING and f.model in fitted
    )
    headline = f"Verdict on the computation: {result.verdict}. "
    headline += (
        concerns if where else f"No concerns{f', and {count(caveats, "caveat")}' * bool(caveats)}."
    )
    headline += f" {count(missing, 'check')} could not be made." * bool(missing)
    return Document(
        f"Methods report: {listing([model.name for model in result.models])}",
        headline,
        [paragraph(result), Items(items), _checks(result)],
        status="concern" if where and result.verdict == "pass" else result.verdict,
        created=result.created.partition("T")[0],
    )


brief = summary


def _checks(result: AuditResult) -> TextTable:
    status = {(f.model, f.section): marked(_status(f)) for f in result.findings if _status(f)}
    return TextTable(
        caption="The checks of each model",
        header=("Model", *_TESTING.values()),
        rows=tuple(
            (model.name, *(status.get((model.name, name), MISSING) for name in _TESTING))
            for model in result.models
        ),
    )


def _merged(found: Iterable[Finding], result: AuditResult) -> Iterator[tuple[Finding, str]]:
    """Each finding once, with the names of the models that it is about."""
    alike: dict[tuple[str, str], list[Finding]] = {}
    for finding in found:
        alike.setdefault((finding.section, finding.message), []).append(finding)
    for group in alike.values():
        names = [each.model for each in group if each.model and len(result.models) > 1]
        yield group[0], listing(names)


def _status(finding: Finding) -> str:
    if finding.concern or finding.caveat:
        return "concern" if finding.concern else "caveat"
    if not finding.made:
        return "not made"
    return "no concern" if finding.section in _TESTING else ""
