"""The document of an audit: a summary, nine sections and the methods."""

from collections.abc import Callable, Iterable

from bayestwin.reports.audit import sections
from bayestwin.reports.audit.methods import cited_methods
from bayestwin.reports.document import Block, Document, Item, Items, Section
from bayestwin.results.audit import AuditResult, Finding, ModelAudit, SectionName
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
_TESTING = {"prior_predictive", "computation", "fit", "sensitivity"}


def document(result: AuditResult) -> Document:
    def curves_of(model: ModelAudit) -> Iterable[Block]:
        return sections.sensitivity(model, [c for c in result.curves if c.model == model.name])

    of_each_model: dict[SectionName, Callable[[ModelAudit], Iterable[Block]]] = {
        "model": sections.model,
        "prior_predictive": sections.prior_predictive,
        "computation": sections.computation,
        "posterior": sections.posterior,
        "fit": sections.fit,
        "sensitivity": curves_of,
    }
    of_all = {
        "comparison": sections.comparison,
        "reproduce": sections.reproduce,
        "checklist": sections.guidelines,
    }
    top, body = summary(result), []
    for name, title in _TITLES.items():
        found = [finding for finding in result.findings if finding.section == name]
        blocks: list[Block] = [
            Item(f.message, _status(f, otherwise=""), _model_of(f, result)) for f in found
        ]
        if name in of_all:
            blocks += of_all[name](result)
        elif len(result.models) == 1:
            blocks += of_each_model[name](result.models[0])
        else:
            blocks += [Section(m.name, list(of_each_model[name](m))) for m in result.models]
        body.append(Section(title, blocks, anchor=name.replace("_", "-")))
    methods = Section("Methods", [cited_methods(result)], anchor="methods")
    return Document(top.title, top.headline, [*top.blocks, *body, methods], top.status, top.created)


def summary(result: AuditResult) -> Document:
    """The findings, with the concerns first."""
    items = [
        Item(
            finding.message,
            _status(finding, otherwise="reported"),
            lead=", ".join(filter(None, (_TITLES[finding.section], _model_of(finding, result)))),
            link=finding.section.replace("_", "-"),
        )
        for finding in sorted(result.findings, key=lambda finding: not finding.concern)
    ]
    where = dict.fromkeys(_TITLES[each.section][3:].lower() for each in result.concerns)
    concerns = f"{count(len(result.concerns), 'concern')}: see {listing(list(where))}."
    missing = sum(not f.made for f in result.findings if f.section in _TESTING)
    headline = f"Verdict on the computation: {result.verdict}. "
    headline += concerns if where else "No concerns."
    headline += f" {count(missing, 'check')} could not be made." * bool(missing)
    return Document(
        f"Methods report: {listing([model.name for model in result.models])}",
        headline,
        [Items(items)],
        status="concern" if where and result.verdict == "pass" else result.verdict,
        created=result.created,
    )


brief = summary


def _model_of(finding: Finding, result: AuditResult) -> str:
    return finding.model or "" if len(result.models) > 1 else ""


def _status(finding: Finding, otherwise: str) -> str:
    if finding.concern or not finding.made:
        return "concern" if finding.concern else "not made"
    return "no concern" if finding.section in _TESTING else otherwise
