"""The paragraph that opens an audit, written to be copied into a paper."""

from collections.abc import Iterator, Sequence

from bayestwin.reports.audit import comparison
from bayestwin.reports.audit.findings import (
    agrees_but_for_diagnostics,
    diagnosed,
    first_estimates,
    reference_of,
    ruled_out,
    sizes_of,
)
from bayestwin.reports.text import shorten
from bayestwin.results.audit import AuditResult, Finding, ModelAudit, SectionName
from bayestwin.results.records import SUPPLIED, Check
from bayestwin.words import count, listing

# What is said of a check that raised no concern, and of one that did.
_OUTCOMES: dict[SectionName, tuple[str, str]] = {
    "prior_predictive": (
        "The data were within the range that the priors predict{}.",
        "The data were more extreme than the priors predict{}.",
    ),
    "fit": (
        "Posterior predictive checks found no misfit{}.",
        "Posterior predictive checks found a misfit{}.",
    ),
    "sensitivity": (
        "A sensitivity analysis found no strong dependence of the estimates on the priors{}.",
        "A sensitivity analysis found that the results depend on the priors{}.",
    ),
}


def paragraph(result: AuditResult) -> str:
    fitted = [model for model in result.models if not model.is_point]
    said = [_models(result.models), _chains(fitted), diagnosed(_checks_of(fitted, "diagnostics"))]
    said += _verdicts(result, fitted)
    if any(model.validation and model.validation.settings.var_names for model in fitted):
        said.append("The diagnostics and that check cover only the variables that were chosen.")
    if len(result.models) == 1 and fitted:
        said.append(first_estimates(fitted[0]))
    said += _checks(result)
    said.append(comparison.by_bayes_factor(result))
    if result.evidence and not result.evidence.reliable:
        said.append("That Bayes factor is not reliable.")
    elif result.evidence and any(c.wide for m in result.models for c in m.prior_predictive):
        said.append("That Bayes factor depends on the great width of the priors.")
    return " ".join(filter(None, [*said, comparison.by_loo(result)]))


def _models(models: Sequence[ModelAudit]) -> str:
    def described(model: ModelAudit) -> str:
        stated = model.description.statement if model.description else {}
        parts = (
            [stated["Formula"].replace("~", "∼"), f"{stated['Family']} family"] if stated else []
        )
        parts += [count(sizes_of(model)[0], "parameter")] * bool(model.description)
        return f" ({'; '.join(parts)})" * bool(parts)

    observed = {sizes_of(model)[1] for model in models}
    to = f" to {count(max(observed), 'observed value')}" * (len(observed) == 1 and all(observed))
    if len(models) == 1:
        return f"The model{described(models[0])} was fitted{to}."
    each = listing([model.name + described(model) for model in models])
    return f"The models {each} were fitted{to}."


def _checks_of(models: Sequence[ModelAudit], kind: str) -> list[Check]:
    runs = (model.validation.cases[0] for model in models if model.validation)
    return [check for run in runs for check in run.checks if check.kind == kind]


def _chains(models: Sequence[ModelAudit]) -> str:
    fits = [(m, m.posterior) for m in models if m.posterior and m.posterior.chains]
    if not fits or len(fits) < len(models):
        return ""
    sizes = dict.fromkeys(
        f"{count(fit.chains or 1, 'chain')} of {count(fit.draws // (fit.chains or 1), 'draw')}"
        + _maker(model)
        for model, fit in fits
    )
    start = "The fit had" if len(models) == 1 else "The fits had"
    return f"{start} {listing(list(sizes))}."


def _maker(model: ModelAudit) -> str:
    maker = model.software if model.sampler == SUPPLIED else model.sampler
    return maker and f" from {shorten(maker, 80)}"


def _verdicts(result: AuditResult, models: Sequence[ModelAudit]) -> Iterator[str]:
    program = f"bayestwin {result.versions.get('bayestwin', '')}".strip()

    def fits(group: Sequence[ModelAudit]) -> str:
        if len(result.models) == 1:
            return "The fit"
        if len(group) == len(result.models):
            return "Each fit"
        return f"{'The' if len(group) == 1 else 'Each'} fit of {listing([m.name for m in group])}"

    if passed := [model for model in models if model.is_confirmed]:
        against = " or ".join(dict.fromkeys(map(reference_of, passed)))
        bounds = ruled_out(_checks_of(passed, "posterior"))
        yield (
            f"{fits(passed)} was checked with {program} against {against}, and agreed with it"
            f"{': ' * bool(bounds)}{bounds}."
        )
    failed = [m for m in models if m.validation and m.validation.verdict == "fail"]
    if failed:
        against = " or ".join(dict.fromkeys(map(reference_of, failed)))
        yield f"{fits(failed)} does not match {against}, so its estimates should not be reported."
    if near := [model for model in models if agrees_but_for_diagnostics(model)]:
        against = " or ".join(dict.fromkeys(map(reference_of, near)))
        yield (
            f"{fits(near)} showed no error beside {against}, but its diagnostics fell short, so it "
            "could not be confirmed."
        )
    if rest := [m for m in models if not any(m is told for told in (*passed, *failed, *near))]:
        yield (
            f"The fits of {listing([model.name for model in rest])} could not be confirmed."
            if len(rest) > 1
            else f"{fits(rest)} could not be confirmed."
        )


def _checks(result: AuditResult) -> Iterator[str]:
    def where(found: Sequence[Finding]) -> str:
        names = [each.model or "" for each in found]
        return f" in {listing(names)}" * (len(names) < len(result.models))

    wide = {m.name for m in result.models if any(check.wide for check in m.prior_predictive)}
    for section, (sound, unsound) in _OUTCOMES.items():
        made = [f for f in result.findings if f.section == section and f.made]
        concerns = [each for each in made if each.concern]
        if section == "prior_predictive":
            if too_wide := [each for each in made if each.model in wide]:
                yield f"The priors allowed data far more extreme than those seen{where(too_wide)}."
            conflicts = {model.name for model in result.models if model.conflicts_with_priors}
            concerns = [each for each in made if each.model in conflicts]
            made = [each for each in made if each.model not in wide]
        if concerns:
            yield unsound.format(where(concerns))
        elif caveats := [each for each in made if each.caveat]:
            yield f"Some estimates rest in part on the priors{where(caveats)}."
        elif made:
            yield sound.format(where(made))
