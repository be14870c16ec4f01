"""Each section's finding, in a sentence or two."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from math import prod

from bayestwin.reports.audit.checklist import items
from bayestwin.reports.numbers import supported
from bayestwin.reports.text import bayes_factor, bound, number, percent_bound, with_error
from bayestwin.results.audit import (
    NO_PARAMETERS,
    AuditResult,
    Curve,
    Finding,
    ModelAudit,
    PowerScaled,
    PredictiveCheck,
    SectionName,
)
from bayestwin.results.records import Result
from bayestwin.words import count, listing

# What is said, and whether it is a concern. None is for a section that could not be made.
type Said = tuple[str, bool | None]

_NAMED = 3
# In nats. A smaller error is shown as this one.
_FINEST = 0.001
_DIAGNOSES = {
    "conflict": "The prior and the data pull in different directions on {}, a possible conflict",
    "weak_likelihood": "The data say little about {}, so the answer rests on the prior",
}


def findings(result: AuditResult) -> tuple[Finding, ...]:
    """In the order of the sections."""
    found = []

    def add(section: SectionName, said: Said, model: str | None = None) -> None:
        message, concern = said
        made = concern is not None
        found.append(
            Finding(section=section, concern=bool(concern), message=message, model=model, made=made)
        )

    for section, say in _OF_EACH_MODEL.items():
        for model in result.models:
            add(section, say(model), model.name)
    for model in result.models:
        add("sensitivity", _sensitivity(model, result), model.name)
    add("comparison", _comparison(result))
    add("reproduce", _reproduce(result))
    add("checklist", _checklist(result))
    return tuple(found)


def why_not(what: str, reason: str) -> str:
    return f"{what} could not be made: {reason.removesuffix('.')}."


def _model(model: ModelAudit) -> Said:
    if not (description := model.description):
        return why_not("The description", model.not_made["description"]), None
    sizes: Counter[str] = Counter()
    for variable in description.variables:
        sizes[variable.role] += prod(variable.shape)
    # Values that are masked or imputed are not among the data.
    shown = sum(prod(each.shape) for each in description.data if each.observed)
    sizes["observed"] = shown or sizes["observed"]
    observed = f" and {count(sizes['observed'], 'observed value')}" * bool(sizes["observed"])
    start = f"The model has {count(sizes['parameter'], 'parameter')}{observed}"
    if not (derivation := model.derivation):
        return f"{start}, and no exact posterior could be derived for it.", False
    derived = "Its exact posterior was derived"
    if derivation.is_weighted:
        size = f"{derivation.effective_size:,.0f}"
        derived = f"Its posterior was derived as a weighted twin of effective size {size}"
    if derivation.log_evidence is None:
        return f"{start}. {derived}, and it has no evidence.", False
    evidence = with_error(derivation.log_evidence, max(derivation.se or 0, _FINEST))
    return f"{start}. {derived}, with a log evidence of {evidence}.", False


def _prior_predictive(model: ModelAudit) -> Said:
    if not model.prior_predictive:
        return why_not("The prior predictive check", model.not_made["prior_predictive"]), None
    if outside := _outside(model.prior_predictive):
        return f"The data conflict with the priors, which seldom give such data: {outside}.", True
    return "The data are no more extreme than data simulated from the priors.", False


def _outside(checks: Sequence[PredictiveCheck]) -> str:
    """The statistics that are flagged, with their figures."""
    flagged = [(c.variable, s) for c in checks for s in c.statistics if s.flagged]
    flagged.sort(key=lambda pair: (pair[1].p_value, pair[1].name != "dispersion"))
    said = [
        f"the {s.name} of {variable} is {number(s.observed, '.4g')}, against "
        f"{number(s.lower, '.4g')} to {number(s.upper, '.4g')} in 95% of simulations"
        for variable, s in flagged[:2]
    ]
    return "; ".join(said + [f"and {len(flagged) - 2} more"] * (len(flagged) > 2))


def _computation(model: ModelAudit) -> Said:
    if not (validation := model.validation):
        # With parameters, a computation that nobody checked is a concern.
        message = why_not("The check of the sampler", model.not_made["validation"])
        return message, None if model.not_made["validation"] == NO_PARAMETERS else True
    said = [_judged(validation, "The sampler's draws")]
    if model.sbc:
        said.append(_judged(model.sbc, "Fits to simulated data"))
    elif "sbc" in model.not_made:
        said.append(why_not("Simulation-based calibration", model.not_made["sbc"]))
    is_whole = "sbc" not in model.not_made and _is_full_pass(validation)
    return " ".join(said), not is_whole or bool(model.sbc and model.sbc.verdict != "pass")


def _is_full_pass(run: Result) -> bool:
    # A stored audit may hold a pass on one block alone.
    return run.verdict == "pass" and not any(check.conditional for check in run.cases[0].checks)


def _judged(run: Result, what: str) -> str:
    checks = run.cases[0].checks
    if run.verdict != "pass":
        cause = next((check.message for check in checks if check.verdict == run.verdict), "")
        return f"{what} did not pass ({run.verdict}): {cause.removesuffix('.') or 'no check ran'}."
    if not _is_full_pass(run):
        return (
            f"{what} pass for one block of parameters given the others. That is all that could be "
            "judged, and it says nothing of any marginal."
        )
    for check in checks:
        if check.mean_bound is not None and check.scale_bound is not None:
            return (
                f"{what} pass, which rules out errors above {bound(check.mean_bound)} posterior "
                f"sds in a mean and above {percent_bound(check.scale_bound)} in a scale"
                + f" (for {count(len(check.scores_only), 'parameter')}, a scale of normal scores)"
                * bool(check.scores_only)
                + "."
            )
    return f"{what} pass."


def _posterior(model: ModelAudit) -> Said:
    if not (posterior := model.posterior):
        return why_not("The summary of the posterior", model.not_made["posterior"]), None
    varying = [each for each in posterior.estimates if each.sd != 0]
    varying.sort(key=lambda each: "[" in each.name)
    first = "; ".join(
        f"{each.name} = {supported(each.mean, each.mean_error, each.sd)} "
        f"({supported(each.lower, each.interval_error, each.sd)} to "
        f"{supported(each.upper, each.interval_error, each.sd)})"
        for each in varying[:_NAMED]
    )
    more = f"; and {len(varying) - _NAMED:,} more" * (len(varying) > _NAMED)
    source = "exact posterior" if posterior.exact else "sampler's draws"
    source = "weighted twin" if model.derivation and model.derivation.is_weighted else source
    said = f"Means and {posterior.prob:.0%} intervals, from the {source}: {first}{more}."
    if is_doubtful(model):
        return (
            f"{said} The draws did not pass in full, so these and all later figures may be wrong.",
            True,
        )
    return said, False


def is_doubtful(model: ModelAudit) -> bool:
    """Whether the later sections rest on draws that did not pass."""
    return not model.derivation and not (model.validation and _is_full_pass(model.validation))


def _fit(model: ModelAudit) -> Said:
    faults = [_outside(model.posterior_predictive)]
    faults += [
        f"the leave-one-out predictions of {loo.variable} are miscalibrated by up to "
        f"{max(map(abs, loo.pit_ecdf)):.2f} in probability, where chance allows {loo.pit_bound:.2f}"
        for loo in model.loo
        if loo.flagged
    ]
    said = []
    if misfit := "; ".join(filter(None, faults)):
        said.append(f"The model does not fit the data: {misfit}.")
    elif model.posterior_predictive:
        tested = [s.p_value for check in model.posterior_predictive for s in check.statistics]
        said.append(
            "The predictive checks find no misfit; their smallest p-value is "
            f"{min(tested, default=1):.2g}."
        )
    else:
        reason = model.not_made["posterior_predictive"]
        said.append(why_not("The posterior predictive check", reason))
    if unreliable := sum(loo.above_threshold for loo in model.loo):
        total = sum(loo.observations for loo in model.loo)
        said.append(f"LOO is unreliable for {unreliable:,} of {count(total, 'observation')}.")
    elif model.loo and not model.posterior_predictive:
        said.append("LOO is reported, but by itself it tests nothing.")
    return " ".join(said), bool(misfit) if model.posterior_predictive else None


def _sensitivity(model: ModelAudit, result: AuditResult) -> Said:
    said, concern = _power_scaling(model)
    curves = [curve for curve in result.curves if curve.model == model.name]
    turning = [curve for curve in curves if any(turn.factor == 1 for turn in curve.turns)]
    told = [curve for curve in curves if curve.method == "refitted" or curve in turning[:_NAMED]]
    sentences = [said, *map(course, told)]
    missing = [
        why_not(f"The {name}", reason)
        for name, reason in result.not_made.items()
        if name.startswith("curve") and model is result.models[0]
    ]
    if concern is None and not told and not missing:
        return said, None
    is_open = missing or any(curve.warnings for curve in told)
    return " ".join([*sentences, *missing]), bool(concern or turning or is_open)


def _power_scaling(model: ModelAudit) -> Said:
    if not (scaling := model.power_scaling):
        return why_not("Power scaling", model.not_made["power_scaling"]), None
    # Where the priors seldom give such data, any sign of conflict says which prior is at fault.
    is_surprised = bool(_outside(model.prior_predictive))
    said = []
    for diagnosis, words in _DIAGNOSES.items():
        found = [each for each in scaling.quantities if each.diagnosis == diagnosis]
        if found := [each for each in found if each.material or is_surprised]:
            names = _some([each.name for each in found])
            said.append(f"{words.format(names)}: {_movement(found[0])}.")
    if scaling.at_bound:
        said.append(
            f"The posterior of {_some(scaling.at_bound)} is cut off by a bound of its prior."
        )
    if said:
        return " ".join(said), True
    most, priors, others = scaling.quantities[0], "priors", ""
    if scaling.unscaled:
        priors = f"priors of {_some(scaling.priors)}"
        others = (
            f" Those of {_some(scaling.unscaled)} are flat or hierarchical, and were not varied."
        )
    if most.diagnosis == "none":
        start = f"The posterior does not hang on the {priors}"
    else:
        start = f"The {priors} have a mild effect on the posterior"
    return f"{start}: at most, {_movement(most)}.{others}", False


def _some(names: Sequence[str]) -> str:
    return listing([*names[:_NAMED], *[f"{len(names) - _NAMED:,} more"] * (len(names) > _NAMED)])


def _movement(quantity: PowerScaled) -> str:
    return (
        f"doubling the priors' weight moves {quantity.name} by {abs(quantity.shift):.2f} sds and "
        f"changes its sd by {abs(quantity.rescaling):.0%}"
    )


def course(curve: Curve) -> str:
    """What a curve shows."""
    low, high = (number(curve.values[end]) for end in (0, -1))
    is_refitted = curve.method == "refitted"
    over = (
        f"As {curve.name} goes from {low} to {high}"
        if is_refitted
        else f"As the prior of {curve.name} goes from {low} to {high} times its width"
    )
    logs = curve.log_bayes_factor
    if curve.against is None:
        best = number(curve.values[logs.index(max(logs))])
        said = f"{over}, the log evidence moves by {max(logs) - min(logs):.2f} nats; it is "
        said += f"largest near {best}."
    else:
        said = (
            f"{over}, the Bayes factor for {curve.model} against {curve.against} lies between "
            f"{bayes_factor(min(logs))} and {bayes_factor(max(logs))}"
        )
        if turns := [number(turn.at) for turn in curve.turns if turn.factor == 1]:
            where = f"{curve.name} = " if is_refitted else "a factor of "
            said += f", and the conclusion turns at {where}{listing(turns)}."
        else:
            said += f", and always favours {curve.model if logs[0] > 0 else curve.against}."
    if curve.warnings:
        said += f" Do not rely on it: {len(curve.warnings)} of its evidences had warnings."
    return said


def _comparison(result: AuditResult) -> Said:
    if len(result.models) == 1:
        return "There is one model, so there is nothing to compare.", None
    if not (evidence := result.evidence):
        return why_not("The comparison", result.not_made["evidence"]), True
    best, second, *_ = sorted(evidence.models, key=lambda model: -(model.log_bayes_factor or 0))
    log_factor = -(second.log_bayes_factor or 0)
    error = with_error(log_factor, max(second.log_bayes_factor_se or 0, _FINEST))
    said = [
        f"The data favour {best.name} over {second.name} by a Bayes factor of "
        f"BF₁₀ = {bayes_factor(log_factor)} (log {error})."
    ]
    if not evidence.reliable:
        said.append("Do not rely on it: an evidence is unreliable.")
    is_open = not evidence.reliable or "calibration" in result.not_made
    return " ".join([*said, *_calibration(result)]), is_open or _is_off(result)


def _is_off(result: AuditResult) -> bool:
    return bool(result.calibration and any(model.flagged for model in result.calibration.models))


def _calibration(result: AuditResult) -> Iterator[str]:
    if "calibration" in result.not_made:
        yield why_not("The calibration of the probabilities", result.not_made["calibration"])
    if calibration := result.calibration:
        far = max(
            calibration.models, key=lambda model: (model.flagged, abs(model.mean - model.prior))
        )
        outcome = "are miscalibrated" if _is_off(result) else "show no bias"
        yield (
            f"On simulated data the posterior probabilities {outcome}: that of {far.model} "
            f"averages {with_error(far.mean, max(far.se, 1e-4))}, and its prior is {far.prior:.3g}."
        )


def _reproduce(result: AuditResult) -> Said:
    how = (
        "The command in this report"
        if result.command
        else f"The same call with the seed {result.seed}"
    )
    return f"{how} repeats this audit, given the same files and versions.", False


def _checklist(result: AuditResult) -> Said:
    states = Counter(item.state for guideline in items(result).values() for item in guideline)
    missing = f" The report could not answer {states['missing']} more." * bool(states["missing"])
    return (
        f"This report answers {states['answered']} items of the guidelines, and {states['author']} "
        f"are for the author.{missing}"
    ), False


_OF_EACH_MODEL: dict[SectionName, Callable[[ModelAudit], Said]] = {
    "model": _model,
    "prior_predictive": _prior_predictive,
    "computation": _computation,
    "posterior": _posterior,
    "fit": _fit,
}
