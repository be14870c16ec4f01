"""Each section's finding, in a sentence or two."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from math import prod
from typing import Literal

from bayestwin.reports.audit import comparison
from bayestwin.reports.audit.checklist import items
from bayestwin.reports.audit.figures import (
    datum,
    effective_size,
    factor,
    nats,
    p_value,
    quoted,
    rough,
    simulated,
    simulated_range,
)
from bayestwin.reports.text import bound, number, percent_bound, with_error
from bayestwin.results.audit import (
    AuditResult,
    Curve,
    Estimate,
    Finding,
    ModelAudit,
    PowerScaled,
    PredictiveCheck,
    SectionName,
)
from bayestwin.results.records import SUPPLIED, Check, Result
from bayestwin.words import count, listing

# What is said, and whether it is a concern. None is for a section that could not be made.
type Said = tuple[str, bool | Literal["caveat"] | None]

# So many names, and so many estimates, fit into a sentence.
_NAMED, _QUOTED = 3, 8


def findings(result: AuditResult) -> tuple[Finding, ...]:
    """In the order of the sections."""
    found = []

    def add(section: SectionName, said: Said, model: str | None = None) -> None:
        message, state = said
        found.append(
            Finding(
                section=section,
                concern=state is True,
                message=message,
                model=model,
                made=state is not None,
                caveat=state == "caveat",
            )
        )

    of_each_model: dict[SectionName, Callable[[ModelAudit], Said]] = {
        "model": lambda model: _model(model, bool(result.evidence)),
        "prior_predictive": lambda model: _prior_predictive(model, bool(result.evidence)),
        "computation": _computation,
        "posterior": _posterior,
        "fit": _fit,
        "sensitivity": lambda model: _sensitivity(model, result),
    }
    for section, say in of_each_model.items():
        for model in result.models:
            add(section, say(model), model.name)
    add("comparison", _comparison(result))
    add("reproduce", _reproduce(result))
    add("checklist", _checklist(result))
    return tuple(found)


def why_not(what: str, reason: str) -> str:
    return f"{what} could not be made: {reason.removesuffix('.')}."


def sizes_of(model: ModelAudit) -> tuple[int, int]:
    """The number of parameters, and of observed values."""
    sizes: Counter[str] = Counter()
    for variable in model.description.variables if model.description else ():
        sizes[variable.role] += prod(variable.shape)
    # Values that are masked or imputed are not among the data.
    data = model.description.data if model.description else ()
    return sizes["parameter"], sum(prod(d.shape) for d in data if d.observed) or sizes["observed"]


def _model(model: ModelAudit, is_compared: bool) -> Said:
    if not model.description:
        return why_not("The description", model.not_made["description"]), None
    parameters, observed = sizes_of(model)
    start = f"The model has {count(parameters, 'parameter')}"
    start += f" and {count(observed, 'observed value')}" * bool(observed)
    if not (derivation := model.derivation):
        return f"{start}.", False
    derived = "Its exact posterior was derived"
    if derivation.is_weighted:
        size = rough(derivation.effective_size)
        derived = f"Its posterior was derived as a weighted twin of effective size {size}"
    if derivation.log_evidence is None:
        return f"{start}. {derived}, and it has no evidence.", False
    if is_compared:
        # The comparison has the evidence, which it may have made more precise.
        return f"{start}. {derived}.", False
    evidence = nats(derivation.log_evidence, derivation.se)
    return f"{start}. {derived}, with a log evidence of {evidence}.", False


def _prior_predictive(model: ModelAudit, has_bayes_factors: bool) -> Said:
    if not (checks := model.prior_predictive):
        return why_not("The prior predictive check", model.not_made["prior_predictive"]), None
    widest = max(checks, key=lambda check: (check.wide, check.width or 0))
    said = []
    if outside := _outside(checks):
        said.append(f"The data conflict with the priors, which seldom give such data: {outside}.")
    if widest.wide:
        said.append(f"The priors are far wider than the data: {_width(widest, model)}.")
        said.append(
            "The Bayes factors depend on that width, so choose priors that give plausible data."
            if has_bayes_factors
            else "The estimates may not depend on that (see section 6), but the evidence does."
        )
    if said:
        return " ".join(said), bool(outside or has_bayes_factors) or "caveat"
    said = ["The data are within the range that the priors predict."]
    if widest.width or widest.at_limits is not None:
        said.append(f"The priors are not far too wide: {_width(widest, model)}.")
    return " ".join(said), False


def _width(check: PredictiveCheck, model: ModelAudit) -> str:
    if check.at_limits is not None and check.data_at_limits is not None:
        return (
            f"{check.at_limits:.0%} of their simulated values of {check.variable} are the lowest "
            f"or the highest possible, against {check.data_at_limits:.0%} of the data"
        )
    if check.at_limits is not None:
        return (
            f"{check.at_limits:.0%} of their probabilities for {check.variable} are below 0.001 or "
            "above 0.999"
        )
    if not (check.reach and check.width) or check.failed > check.simulated:
        return f"{check.failed:,} simulations of {check.variable} were too extreme to be drawn"
    low, high = simulated_range(*check.reach, (check.reach[1] - check.reach[0]) / check.width)
    said = f"their simulations of {check.variable} reach from {low} to {high}"
    for d in model.description.data if model.description else ():
        if d.name == check.variable and d.minimum != d.maximum:
            said += f", and the data from {datum(d.minimum, d.sd)} to {datum(d.maximum, d.sd)}"
    return f"{said}, so they are {rough(check.width, 1 + (check.width < 100))} times as wide"


def _outside(checks: Sequence[PredictiveCheck]) -> str:
    """The statistics that are flagged, with their figures."""
    flagged = [(c.variable, s) for c in checks for s in c.statistics if s.flagged]
    flagged.sort(key=lambda pair: (pair[1].p_value, pair[1].name != "dispersion"))
    said = [
        "the {} of {} is {}, against {} to {} in 95% of simulations".format(
            s.name, variable, *simulated(s)
        )
        for variable, s in flagged[:2]
    ]
    return "; ".join(said + [f"and {len(flagged) - 2} more"] * (len(flagged) > 2))


def _computation(model: ModelAudit) -> Said:
    if model.is_point:
        return "The model has no parameters, so there is no fit to check.", None
    said = []
    if model.other_data:
        said.append(
            f"The fit is stale: it was made on other values of {listing(model.other_data)} than "
            "the model has now."
        )
    if model.validation:
        said.append(_judged(model, model.validation))
    else:
        what = "The fit" if "sampling" in model.not_made else "The check of the fit"
        said.append(why_not(what, model.not_made["validation"]))
    if model.sbc:
        outcome = "pass" if model.sbc.verdict == "pass" else f"did not pass: {_cause(model.sbc)}"
        bounds = ruled_out(model.sbc.cases[0].checks) if model.sbc.verdict == "pass" else ""
        said.append(f"Fits to simulated data {outcome}{': ' * bool(bounds)}{bounds}.")
    elif "sbc" in model.not_made:
        said.append(why_not("Simulation-based calibration", model.not_made["sbc"]))
    is_whole = "sbc" not in model.not_made and model.is_confirmed
    return " ".join(said), not is_whole or bool(model.sbc and model.sbc.verdict != "pass")


def _judged(model: ModelAudit, run: Result) -> str:
    against = reference_of(model)
    if run.verdict == "fail":
        mixed = all(c.verdict == "pass" for c in run.cases[0].checks if c.kind == "diagnostics")
        is_open = mixed and model.sampler == SUPPLIED and not model.other_data
        hint = " Check too that it is a fit of this model and these data." * is_open
        return f"The fit does not match {against}: {_cause(run)}.{hint}"
    if run.verdict != "pass":
        agrees = f" Its draws show no error beside {against}." * agrees_but_for_diagnostics(model)
        return f"The fit could not be confirmed: {_cause(run)}.{agrees}"
    if any(check.conditional for check in run.cases[0].checks):
        return (
            "The fit passes for one block of parameters given the others. That is all that could "
            "be judged, and it says nothing of any marginal."
        )
    chosen = " in the chosen variables" * bool(run.settings.var_names)
    bounds = ruled_out(run.cases[0].checks)
    return f"The fit matches {against}{chosen}{': ' * bool(bounds)}{bounds}."


def agrees_but_for_diagnostics(model: ModelAudit) -> bool:
    if not model.validation or model.validation.verdict != "inconclusive" or model.other_data:
        return False
    checks = model.validation.cases[0].checks
    others = [check for check in checks if check.kind != "diagnostics"]
    is_whole = all(check.verdict == "pass" and not check.conditional for check in others)
    return is_whole and any(check.kind == "posterior" for check in others)


def deciding(run: Result) -> Check | None:
    """An error that was found comes before poor diagnostics, and these before too few draws."""
    is_fault = run.verdict == "fail"
    checks = sorted(run.cases[0].checks, key=lambda c: (c.kind == "diagnostics") == is_fault)
    return next((check for check in checks if check.verdict == run.verdict), None)


def _cause(run: Result) -> str:
    check = deciding(run)
    return (check and check.message.removesuffix(".")) or "no check ran"


def diagnosed(checks: Sequence[Check]) -> str:
    """The worst figures of some checks of diagnostics."""
    rhats, ess = [c.rhat for c in checks if c.rhat], [c.ess for c in checks if c.ess]
    said = [f"the largest R-hat was {max(rhats):.3f}"] if rhats else []
    said += (
        [f"the smallest effective sample size (bulk or tail) was {effective_size(min(ess))}"]
        if ess
        else []
    )
    if checks and all(check.divergences is not None for check in checks):
        total = sum(check.divergences or 0 for check in checks)
        said.append(f"{count(total, 'draw') if total else 'no draw'} diverged")
    text = listing(said)
    return text and f"{text[0].upper()}{text[1:]}."


def reference_of(model: ModelAudit) -> str:
    if model.derivation and model.derivation.is_weighted:
        return "a weighted twin of the posterior"
    is_exact = model.derivation or (model.validation and model.validation.cases[0].exact)
    return "the exact posterior" if is_exact else "an independent reference"


def ruled_out(checks: Sequence[Check]) -> str:
    bounded = [c for c in checks if c.mean_bound is not None and c.scale_bound is not None]
    if not bounded:
        return ""
    mean, scale = max(c.mean_bound or 0 for c in bounded), max(c.scale_bound or 0 for c in bounded)
    is_sd = not any(
        check.scores_only or any(p.width_error is not None for p in check.parameters)
        for check in bounded
    )
    return (
        f"errors above {bound(mean)} posterior sd in a mean, or above {percent_bound(scale)} in "
        f"{'an sd' if is_sd else 'a spread'}, are ruled out with 95% confidence"
    )


def by_variable(estimates: Sequence[Estimate]) -> dict[str, list[Estimate]]:
    groups: dict[str, list[Estimate]] = {}
    for each in estimates:
        groups.setdefault(each.name.partition("[")[0], []).append(each)
    return groups


def first_estimates(model: ModelAudit) -> str:
    """Whole variables, the smallest first, as far as a sentence has room.

    Unless the fit is confirmed, the figures are the twin's.
    """
    if not model.posterior:
        return ""
    estimates = model.posterior.estimates if model.is_confirmed else model.posterior.twin
    # A Deterministic may repeat an element of another, and the shorter name is the author's.
    longest_first = sorted(estimates, key=lambda each: -len(each.name))
    names = {(e.mean, e.sd): e.name for e in longest_first if e.sd != 0}
    varying = [e for e in estimates if names.get((e.mean, e.sd)) == e.name]
    chosen: list[Estimate] = []
    for own in sorted(by_variable(varying).values(), key=len):
        chosen += own * (len(chosen) + len(own) <= _QUOTED)
    listed = "; ".join(quoted(e) for e in varying if e in chosen)
    start = f"Posterior means and central {model.posterior.prob:.0%} intervals"
    start += f", from {reference_of(model)} and not from the fit," * (not model.is_confirmed)
    verb = "were" if len(chosen) == len(varying) else "include"
    return f"{start} {verb}: {listed}." * bool(chosen)


def _posterior(model: ModelAudit) -> Said:
    if not (posterior := model.posterior):
        return why_not("The summary of the posterior", model.not_made["posterior"]), None
    whose = "the supplied fit" if model.sampler == SUPPLIED else f"a fit by {model.sampler}"
    said = f"The estimates are those of {whose}"
    said += ", with the twin's beside them." if posterior.twin else "."
    if model.is_confirmed:
        return said, False
    if posterior.twin:
        return f"{said} The fit did not pass, so rely on the twin's.", "caveat"
    return f"{said} The fit did not pass, so these and all later figures may be wrong.", True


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
        level = max(check.level for check in model.posterior_predictive)
        said.append(
            "The predictive checks find no misfit. Their smallest p-value is "
            f"{p_value(min(tested, default=1))}, and each is tested at a level of {rough(level)}."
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
    # The reason for a concern comes first.
    sentences = [*map(course, told), said] if turning else [said, *map(course, told)]
    missing = [
        why_not(f"The {name}", reason)
        for name, reason in result.not_made.items()
        if name.startswith("curve") and model is result.models[0]
    ]
    if concern is None and not told and not missing:
        return said, None
    is_open = missing or any(curve.warnings for curve in told)
    return " ".join([*sentences, *missing]), bool(turning or is_open) or concern or False


def _power_scaling(model: ModelAudit) -> Said:
    if not (scaling := model.power_scaling):
        return why_not("Power scaling", model.not_made["power_scaling"]), None
    # Where the priors seldom give such data, any sign says which prior is at fault.
    signs = [each for each in scaling.quantities if each.diagnosis != "none"]
    pulled = [each for each in signs if each.surprising or model.conflicts_with_priors]
    said = []
    if pulled:
        said.append(
            "The prior and the data pull in different directions on "
            f"{_some([each.name for each in pulled])}, a possible conflict: {_movement(pulled[0])}."
        )
    if scaling.at_bound:
        said.append(
            f"The posterior of {_some(scaling.at_bound)} is cut off by a bound of its prior."
        )
    if said:
        return " ".join(said), True
    if moved := [each for each in signs if each.material]:
        return (
            f"The estimates of {_some([each.name for each in moved])} rest in part on the priors: "
            f"{_movement(moved[0])}. That is no sign of a conflict with the data."
        ), "caveat"
    most, priors, others = scaling.quantities[0], "priors", ""
    if scaling.unscaled:
        priors = f"priors of {_some(scaling.priors)}"
        others = f" The flat or hierarchical priors, of {_some(scaling.unscaled)}, were not varied."
    if most.diagnosis == "none":
        start = f"The posterior hardly depends on the {priors}"
    else:
        start = f"The {priors} have a mild effect on the posterior"
    return f"{start}. Where it is most sensitive, {_movement(most)}.{others}", False


def _some(names: Sequence[str]) -> str:
    if len(names) <= _NAMED + 1:
        return listing(list(names))
    return listing([*names[:_NAMED], f"{len(names) - _NAMED:,} more"])


def _movement(quantity: PowerScaled) -> str:
    shift, rescaling = abs(quantity.shift), abs(quantity.rescaling)
    return (
        f"doubling the priors' weight moves the mean of {quantity.name} by "
        f"{f'{shift:.2f}' if shift > 0.005 else 'less than 0.01'} sds and changes its sd by "
        f"{f'{rescaling:.0%}' if rescaling > 0.005 else 'less than 1%'}"
    )


def course(curve: Curve) -> str:
    """What a curve shows."""
    is_refitted = curve.method == "refitted"
    low, high = (number(curve.values[end], ".3g" if is_refitted else ".2g") for end in (0, -1))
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
            f"{factor(min(logs), max(curve.se))} and {factor(max(logs), max(curve.se))}"
        )
        if turns := [rough(turn.at) for turn in curve.turns if turn.factor == 1]:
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
        missing = why_not("The comparison by Bayes factors", result.not_made["evidence"])
        return f"{missing} {comparison.by_loo(result)}".strip(), True
    said = [comparison.by_bayes_factor(result)]
    is_wide = any(check.wide for model in result.models for check in model.prior_predictive)
    if not evidence.reliable:
        said.append("Do not rely on it: an evidence is unreliable.")
    elif is_wide:
        said.append("It rests on priors that are far wider than the data (see section 2).")
    said += filter(None, [comparison.by_loo(result), *_calibration(result)])
    return " ".join(said), not evidence.reliable or "calibration" in result.not_made or _is_off(
        result
    )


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
