"""What each section shows below its finding."""

from collections.abc import Iterator, Sequence

from bayestwin.reports import overview, supplied
from bayestwin.reports.audit import charts, checklist
from bayestwin.reports.audit.description import for_a_reader, table
from bayestwin.reports.audit.figures import (
    change,
    effective_size,
    ends_of,
    factor,
    mean_of,
    nats,
    p_value,
    rough,
    sd_of,
    simulated,
)
from bayestwin.reports.audit.findings import by_variable, deciding, diagnosed, why_not
from bayestwin.reports.document import Block, Code, DocumentSection, Facts, Item, Items, Note
from bayestwin.reports.text import MISSING, amount, number, with_error
from bayestwin.reports.validation import check_blocks, drawings
from bayestwin.reports.wording import explanation, status
from bayestwin.results.audit import AuditResult, Curve, Estimate, ModelAudit, PredictiveCheck
from bayestwin.results.records import Result
from bayestwin.words import count, listing

# A variable gets a row for each element up to these sizes: group effects, and coefficients.
_MOST_EFFECTS, _MOST_COEFFICIENTS = 20, 100
# Bounds on the rows of sensitivities. Among many, one that rounds to zero needs none.
_LEAST_SENSITIVE, _MOST_SENSITIVE, _NOTICED = 3, 10, 0.005
_DIAGNOSES = {
    "none": MISSING,
    "conflict": "possible conflict",
    "weak_likelihood": "weak likelihood",
}


def prior_predictive(audit: ModelAudit) -> Iterator[Block]:
    yield from _predictive(audit.prior_predictive, "priors")
    if audit.prior_predictive:
        yield Note.general(
            "The p-values ask only whether the data are more extreme than the simulations, so the "
            "sd and the maximum are tested upwards alone, and the minimum downwards. Whether the "
            "simulations are plausible is for the author to judge."
            + " The simulations' reach runs from the 5% point of their minima to the 95% point of "
            "their maxima."
            * any(c.reach is not None and c.at_limits is None for c in audit.prior_predictive)
        )


def _predictive(checks: Sequence[PredictiveCheck], source: str) -> Iterator[Block]:
    yield from charts.predictive(checks, source)
    rows = [(check.variable, s) for check in checks for s in check.statistics]
    yield table(
        f"The data beside {checks[0].simulated:,} simulations from the {source}" if checks else "",
        ("Statistic", "Data", "2.5%", "97.5%", "p-value"),
        (
            (f"{s.name} of {variable}" + " ▲" * s.flagged, *simulated(s), p_value(s.p_value))
            for variable, s in sorted(rows, key=lambda row: not row[1].flagged)
        ),
    )
    if any(s.flagged for _, s in rows):
        yield Note(f"▲ marks a p-value of at most {max(check.level for check in checks):.2g}.")
    for check in checks:
        if check.failed:
            yield Note(
                f"{check.failed:,} more simulations of {check.variable} were too extreme to be "
                "drawn, and were left out."
            )


def computation(audit: ModelAudit) -> Iterator[Block]:
    if audit.validation:
        yield from _of_fit(audit.validation)
    if audit.sbc:
        yield DocumentSection("On simulated data", list(_in_full(audit.sbc)))


def _of_fit(run: Result) -> Iterator[Block]:
    """The next section has the estimates beside the twin's, so they are not repeated here."""
    if not (check := supplied.judged_draws(run)):
        yield from _in_full(run)
        return
    (case,) = run.cases
    # The finding above gives the deciding one.
    others = [each for each in case.checks if each.verdict != "pass" and each is not deciding(run)]
    yield diagnosed([each for each in case.checks if each.kind == "diagnostics"])
    yield from (Item(explanation(c), status(c), c.kind.capitalize()) for c in others)
    yield from supplied.largest_errors(check)
    if check.verdict == "fail":
        yield from drawings(check, case.name)[:1]
    tolerance = run.settings.tolerance or 0
    if check.parameters:
        yield Note(
            f"The tolerance is {tolerance:g} sd in a mean and {50 * tolerance:g}% in an sd. "
            f"Reference: {case.reference}. {for_a_reader(case.scope)}"
        )
    yield from (Note(for_a_reader(note)) for note in case.notes if note not in check.message)


def _in_full(run: Result) -> Iterator[Block]:
    (case,) = run.cases
    yield from (case.reference and f"Reference: {case.reference}", case.scope)
    yield Items.of(*case.notes)
    for check in sorted(case.checks, key=overview.urgency):
        yield from check_blocks(check, case.name)


def posterior(audit: ModelAudit) -> Iterator[Block]:
    if not (found := audit.posterior):
        return
    twin = {each.name: each for each in found.twin}
    theirs = "Twin" if audit.derivation and audit.derivation.is_weighted else "Exact"
    ends = [f"{50 * (1 + side * found.prob):g}%" for side in (-1, 1)]
    variables = by_variable(found.estimates)
    long = {name: own for name, own in variables.items() if len(own) > _most_rows(audit, name)}

    def row(each: Estimate) -> list[str]:
        cells = [each.name, mean_of(each), sd_of(each), *ends_of(each)]
        cells += [number(each.rhat, ".3f"), effective_size(each.ess)]
        if other := twin.get(each.name):
            return [*cells, mean_of(other), sd_of(other), *ends_of(other)]
        return cells + [MISSING] * 4 * bool(twin)

    beside = [f"{theirs} {figure}" for figure in ("mean", "sd", *ends) if twin]
    yield table(
        "The posterior, from the twin" if found.exact else "The fit's estimates",
        ("Quantity", "Mean", "Sd", *ends, "R-hat", "ESS", *beside),
        (row(e) for name, own in variables.items() if name not in long for e in own if e.sd != 0),
    )
    yield table(
        "Long variables in short. The JSON has each element",
        ("Variable", "Elements", "Lowest mean", "Highest mean", "Largest R-hat", "Smallest ESS"),
        (_in_short(name, own) for name, own in long.items()),
    )
    notes = [
        "Only the last digit of each number is uncertain. ESS is the bulk effective sample size."
    ]
    if constant := sum(each.sd == 0 for each in found.estimates):
        notes.append(f"{count(constant, 'element')} that never changed are left out.")
    if found.not_shown:
        notes.append(f"Not shown: {listing(found.not_shown)}.")
    elif found.left_out:
        notes.append(f"{found.left_out:,} elements of deterministic variables are left out.")
    yield Note(" ".join(notes))
    own_rows = [each for each in found.histograms if each.name.partition("[")[0] not in long]
    yield from charts.histograms(own_rows or found.histograms, theirs.lower())


def _most_rows(audit: ModelAudit, variable: str) -> float:
    if audit.validation and variable in (audit.validation.settings.var_names or ()):
        return float("inf")
    is_top_level = not audit.power_scaling or variable in audit.power_scaling.priors
    return _MOST_COEFFICIENTS if is_top_level else _MOST_EFFECTS


def _in_short(name: str, elements: Sequence[Estimate]) -> tuple[str, ...]:
    ordered = sorted(elements, key=lambda each: each.mean or 0)
    return (
        *(name, f"{len(elements):,}", mean_of(ordered[0]), mean_of(ordered[-1])),
        number(max((each.rhat for each in elements if each.rhat), default=None), ".3f"),
        effective_size(min((each.ess for each in elements if each.ess), default=None)),
    )


def fit(audit: ModelAudit) -> Iterator[Block]:
    if audit.twin_drawn:
        yield Note("This section and the next use draws from the twin, in place of the fit's.")
    yield from _predictive(audit.posterior_predictive, "posterior")
    if audit.posterior_predictive:
        yield Note.general(
            "Dispersion is the mean squared Pearson residual. Only a high one is a fault."
        )
    if not (audit.loo or audit.is_point):
        yield why_not("Leave-one-out cross-validation", audit.not_made["loo"])
    yield table(
        "Leave-one-out cross-validation (LOO)",
        ("Variable", "Observations", "elpd", "Effective parameters", "High Pareto k"),
        (
            (
                loo.variable,
                f"{loo.observations:,}",
                "undefined" if loo.elpd is None else with_error(loo.elpd, loo.se),
                rough(loo.effective_parameters),
                f"{loo.above_threshold:,}",
            )
            for loo in audit.loo
        ),
    )
    for loo in audit.loo:
        if loo.unreliable:
            led = ":" if len(loo.unreliable) == loo.above_threshold else ", led by"
            yield (
                f"Pareto k exceeds {loo.threshold:.2g} for {count(loo.above_threshold, 'value')} "
                f"of {loo.variable}{led} {listing(list(loo.unreliable))}. The posterior depends "
                "strongly on each, so the elpd may be too high. Check whether they are outliers."
            )
    if audit.posterior_predictive and (bare := [loo for loo in audit.loo if not loo.pit_ecdf]):
        names = listing([loo.variable for loo in bare])
        yield Note(
            f"The calibration of the leave-one-out predictions of {names} was not tested. That "
            "takes a simulation of each value, and a reliable LOO for nine in ten of them."
        )
    yield from charts.calibration(audit.loo)


def sensitivity(audit: ModelAudit, curves: Sequence[Curve]) -> Iterator[Block]:
    if scaling := audit.power_scaling:
        total = len(scaling.quantities)
        moved = sum(
            each.prior >= _NOTICED or total <= _MOST_SENSITIVE for each in scaling.quantities
        )
        shown = scaling.quantities[: min(max(moved, _LEAST_SENSITIVE), _MOST_SENSITIVE)]
        yield table(
            "Sensitivity to power scaling, the most sensitive first"
            + f" ({len(shown)} of {total:,})" * (total > len(shown)),
            ("Quantity", "Prior", "Likelihood", "Shift, sds", "Change in sd", "ArviZ's reading"),
            (
                (
                    each.name + " ▲" * each.material,
                    *(f"{each.prior:.2f}", f"{each.likelihood:.2f}"),
                    *(change(each.shift, ".2f"), change(each.rescaling, ".0%")),
                    _DIAGNOSES[each.diagnosis],
                )
                for each in shown
            ),
        )
        left_out = f" {scaling.left_out:,} elements of the largest variables are left out."
        yield Note(
            f"The priors of {listing(list(scaling.priors))} were raised to a power together, and "
            f"then the likelihood was.{left_out * bool(scaling.left_out)}"
        )
        yield Note.general(
            "“Prior” and “Likelihood” are the sensitivities to each, "
            f"which ArviZ reports from {scaling.threshold} up. The shift of the mean and the "
            "change in the sd are those of doubling the priors' power, and ▲ marks a reported "
            f"quantity that moves by over {scaling.material_shift} sds or "
            f"{scaling.material_rescaling:.0%}. ArviZ often reports a conflict for data from a "
            "sound model, so the finding above tests the size of the shift."
        )
    yield from charts.curves(curves)
    yield table(
        "Where the Bayes factor crosses 1, 3 or 10, either way",
        ("What varies", "Against", "At", "Bayes factor"),
        (
            (_varied(curve), curve.against or "", rough(turn.at), number(turn.factor, ".2g"))
            for curve in curves
            for turn in curve.turns
        ),
    )
    for curve in curves:
        if curve.method == "refitted":
            points = zip(curve.values, curve.log_bayes_factor, curve.se, strict=True)
            yield table(
                f"The curve over {curve.name}, ± one standard error",
                (curve.name, "Log Bayes factor", "Bayes factor"),
                ((number(x, ".4g"), nats(y, se), factor(y, se)) for x, y, se in points),
            )
            yield Items.of(*curve.warnings, status="warning")
    if "widening" in audit.not_made and audit.posterior and not curves:
        yield why_not("A curve of the evidence over the priors' widths", audit.not_made["widening"])


def _varied(curve: Curve) -> str:
    return curve.name if curve.method == "refitted" else f"the width of the prior of {curve.name}"


def reproduce(result: AuditResult) -> Iterator[Block]:
    yield Code(result.command or "")
    yield table(
        "The SHA-256 of each model's observed values, with the predictors as it uses them",
        ("Model", "Hash"),
        ((m.name, m.data_hash or m.not_made.get("data_hash", MISSING)) for m in result.models),
    )
    run = [("Seed", str(result.seed)), ("Run time", f"{amount(result.seconds)} s")]
    yield Facts([*run, *result.versions.items()])


def guidelines(result: AuditResult) -> Iterator[Block]:
    for title, answers in checklist.items(result).items():
        yield table(
            title, ("Item", "Asks for", "Where"), ((a.label, a.item, a.where) for a in answers)
        )
