"""What each section shows below its finding."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from bayestwin.reports import overview
from bayestwin.reports.audit import charts, checklist, diagram
from bayestwin.reports.audit.findings import why_not
from bayestwin.reports.derivation import derivation_blocks
from bayestwin.reports.document import (
    MAX_UNFOLDED_ROWS,
    Block,
    Code,
    Drawing,
    Facts,
    Items,
    Note,
    Section,
)
from bayestwin.reports.evidence import evidence_blocks
from bayestwin.reports.numbers import probability, supported
from bayestwin.reports.text import MISSING, amount, bayes_factor, number, with_error
from bayestwin.reports.validation import check_blocks
from bayestwin.results.audit import AuditResult, Curve, ModelAudit, PredictiveCheck, Variable
from bayestwin.results.charts import TextTable
from bayestwin.words import count, listing

_MOST_SOURCE_LINES = 150
_RELATIONS = {"parameter": "∼", "observed": "∼", "deterministic": "=", "potential": "adds"}
_DIAGNOSES = {
    "none": MISSING,
    "conflict": "possible conflict",
    "weak_likelihood": "weak likelihood",
}


def _table(caption: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> TextTable:
    return TextTable(caption=caption, header=tuple(header), rows=tuple(map(tuple, rows)))


def _shape(shape: Sequence[int]) -> str:
    return " × ".join(f"{length:,}" for length in shape) or "1"


def model(audit: ModelAudit) -> Iterator[Block]:
    if description := audit.description:
        variables = description.variables
        yield _table(
            "The equations and priors",
            ("Variable", "Role", "Size", "Definition"),
            (
                (v.name, v.role, _shape(v.shape), _definition(v))
                for v in variables
                if v.role != "input"
            ),
        )
        if any(v.definition for v in variables):
            yield Note(
                "A distribution is shown with the parameters of its log density, which may differ "
                "from those in the code: a rate may appear as a scale. d₁, d₂, … are arrays "
                "without a name, and f(…) stands for a formula that is not written out."
            )
        if len(variables) > diagram.MOST_VARIABLES:
            yield Note(f"There is no diagram, as the model has {len(variables):,} variables.")
        elif any(v.parents for v in variables):
            yield Drawing("variables", diagram.CAPTION, partial(diagram.draw, variables))
        yield _table(
            "The data",
            ("Array", "Role", "Size", "Distinct", "Mean", "Sd", "Minimum", "Maximum"),
            (
                (
                    *(d.name, "observed" if d.observed else "input", _shape(d.shape)),
                    f"{d.distinct:,}",
                    *(number(x, ".5g") for x in (d.mean, d.sd, d.minimum, d.maximum)),
                )
                for d in description.data
            ),
        )
        yield Section("The code", list(_source(description.source)))
    if audit.derivation:
        notes = Items.of(*audit.derivation.notes)
        yield Section("The derivation", [*derivation_blocks(audit.derivation), notes])
    else:
        yield why_not("An exact derivation", audit.not_made["derivation"])


def _definition(variable: Variable) -> str:
    return f"{_RELATIONS[variable.role]} {variable.definition}" if variable.definition else MISSING


def _source(source: str) -> Iterator[Block]:
    lines = source.strip().splitlines()
    yield Code(
        "\n".join(line[:300] + "…" * (len(line) > 300) for line in lines[:_MOST_SOURCE_LINES])
    )
    if len(lines) > _MOST_SOURCE_LINES:
        yield Note(f"The JSON has the other {count(len(lines) - _MOST_SOURCE_LINES, 'line')}.")


def prior_predictive(audit: ModelAudit) -> Iterator[Block]:
    yield from _predictive(audit.prior_predictive, "priors")
    if audit.prior_predictive:
        yield Note(
            "A wide prior is no fault, so only data that are more extreme than the simulations "
            "count against it. Whether the simulations are plausible is for the author to judge."
        )


def _predictive(checks: Sequence[PredictiveCheck], source: str) -> Iterator[Block]:
    yield from charts.predictive(checks, source)
    rows = [(check.variable, s) for check in checks for s in check.statistics]
    yield _table(
        f"The data beside {checks[0].simulated:,} simulations from the {source}" if checks else "",
        ("Statistic", "Data", "2.5%", "97.5%", "p-value"),
        (
            (
                f"{s.name} of {variable}" + " ▲" * s.flagged,
                *(number(x, ".4g") for x in (s.observed, s.lower, s.upper)),
                number(s.p_value, ".2g"),
            )
            for variable, s in sorted(rows, key=lambda row: not row[1].flagged)
        ),
    )
    if rows:
        yield Note(f"▲ marks a p-value of at most {max(check.level for check in checks):.2g}.")
    for check in checks:
        if check.failed:
            yield Note(
                f"{check.failed:,} more simulations of {check.variable} overflowed, and were left "
                "out. That is a sign of very wide priors."
            )


def computation(audit: ModelAudit) -> Iterator[Block]:
    for run in filter(None, (audit.validation, audit.sbc)):
        (case,) = run.cases
        blocks: list[Block] = [case.reference and f"Reference: {case.reference}", case.scope]
        blocks.append(Items.of(*case.notes))
        for check in sorted(case.checks, key=overview.urgency):
            blocks += check_blocks(check, case.name)
        yield from blocks if run is audit.validation else [Section("On simulated data", blocks)]


def posterior(audit: ModelAudit) -> Iterator[Block]:
    if not (found := audit.posterior):
        return
    estimates, caption = list(found.estimates), "The posterior"
    if len(estimates) > MAX_UNFOLDED_ROWS:
        sizes = Counter(each.name.partition("[")[0] for each in estimates)
        small = [each for each in estimates if sizes[each.name.partition("[")[0]] <= 8]
        large = [each for each in estimates if sizes[each.name.partition("[")[0]] > 8]
        estimates = small + sorted(large, key=lambda each: each.ess or float("inf"))
        caption += ": small variables first, and then the lowest ESS first"
    ends = (f"{50 * (1 + side * found.prob):g}%" for side in (-1, 1))
    yield _table(
        caption,
        ("Quantity", "Mean", "Sd", *ends, "R-hat", "ESS"),
        (
            (
                each.name,
                supported(each.mean, each.mean_error, each.sd),
                supported(each.sd, each.sd_error, each.sd),
                *(supported(end, each.interval_error, each.sd) for end in (each.lower, each.upper)),
                number(each.rhat, ".3f"),
                amount(each.ess),
            )
            for each in estimates
        ),
    )
    left_out = f" {found.left_out:,} elements of deterministic variables are left out."
    yield Note(
        "Intervals are central. The last digit of each figure is no finer than its numerical "
        "standard error. R-hat and the bulk effective sample size (ESS) are those of the sampler's "
        f"chains.{left_out * bool(found.left_out)}"
    )
    yield from charts.histograms(found.histograms)


def fit(audit: ModelAudit) -> Iterator[Block]:
    yield from _predictive(audit.posterior_predictive, "posterior")
    if audit.posterior_predictive:
        yield Note("Dispersion is the mean squared Pearson residual. Only a high one is a fault.")
    if not audit.loo:
        yield why_not("Leave-one-out cross-validation", audit.not_made["loo"])
    yield _table(
        "Leave-one-out cross-validation (LOO)",
        ("Variable", "Observations", "elpd", "Effective parameters", "High Pareto k"),
        (
            (
                loo.variable,
                f"{loo.observations:,}",
                "undefined" if loo.elpd is None else with_error(loo.elpd, loo.se),
                number(loo.effective_parameters, ".1f"),
                f"{loo.above_threshold:,}",
            )
            for loo in audit.loo
        ),
    )
    for loo in audit.loo:
        if loo.unreliable:
            yield (
                f"Pareto k exceeds {loo.threshold:.2g} for {count(loo.above_threshold, 'value')} "
                f"of {loo.variable}, led by {listing(list(loo.unreliable))}. The posterior depends "
                "strongly on each, so the elpd may be too high. Check whether they are outliers."
            )
    yield from charts.calibration(audit.loo)


def sensitivity(audit: ModelAudit, curves: Sequence[Curve]) -> Iterator[Block]:
    if scaling := audit.power_scaling:
        yield _table(
            "Sensitivity to power scaling, the most sensitive first",
            ("Quantity", "Prior", "Likelihood", "Shift, sds", "Change in sd", "ArviZ's reading"),
            (
                (
                    each.name + " ▲" * each.material,
                    *(f"{each.prior:.3f}", f"{each.likelihood:.3f}"),
                    *(number(each.shift, "+z.2f"), number(each.rescaling, "+z.0%")),
                    _DIAGNOSES[each.diagnosis],
                )
                for each in scaling.quantities
            ),
        )
        left_out = f" {scaling.left_out:,} elements of the largest variables are left out."
        yield Note(
            f"The priors of {listing(list(scaling.priors))} were raised to a power together. ArviZ "
            f"reads a sensitivity of {scaling.threshold} or more as a sign. The shift and the "
            "change in sd come when the power doubles, and ▲ marks a sign with more than "
            f"{scaling.material_shift} sds or {scaling.material_rescaling:.0%}."
            f"{left_out * bool(scaling.left_out)}"
        )
    yield from charts.curves(curves)
    yield _table(
        "Where the Bayes factor crosses 1, 3 or 10, either way",
        ("What varies", "Against", "At", "Bayes factor"),
        (
            (_varied(curve), curve.against or "", number(turn.at), number(turn.factor, ".2g"))
            for curve in curves
            for turn in curve.turns
        ),
    )
    for curve in curves:
        if curve.method == "refitted":
            points = zip(curve.values, curve.log_bayes_factor, curve.se, strict=True)
            yield _table(
                f"The curve over {curve.name}, ± one standard error",
                (curve.name, "Log Bayes factor", "Bayes factor"),
                (
                    (number(x, ".5g"), with_error(y, max(se, 1e-3)), bayes_factor(y))
                    for x, y, se in points
                ),
            )
            yield Items.of(*curve.warnings, status="warning")
    if "widening" in audit.not_made and audit.posterior and not curves:
        yield why_not("A curve of the evidence over the priors' widths", audit.not_made["widening"])


def _varied(curve: Curve) -> str:
    return curve.name if curve.method == "refitted" else f"the width of the prior of {curve.name}"


def comparison(result: AuditResult) -> Iterator[Block]:
    if not result.evidence:
        return
    yield from evidence_blocks(result.evidence)
    yield _table(
        "Each model's posterior probability under its own prior probability",
        ("Prior probability", *(odds.model for odds in result.prior_odds)),
        (
            (f"{prior:g}", *(probability(odds.posterior[at]) for odds in result.prior_odds))
            for at, prior in enumerate(result.prior_probabilities)
        ),
    )
    needed = [f"{probability(odds.needed)} for {odds.model}" for odds in result.prior_odds]
    yield Note(
        "The other models share the rest of the prior evenly. The prior probability at which the "
        f"posterior one reaches 0.95 is {listing(needed)}."
    )
    if calibration := result.calibration:
        yield _table(
            f"The probabilities on {calibration.simulations:,} data sets from each model",
            ("Model", "Prior", "Mean posterior", "Chosen when true"),
            (
                (
                    m.model + " ▲" * m.flagged,
                    f"{m.prior:.3f}",
                    with_error(m.mean, max(m.se, 1e-4)),
                    f"{m.chosen_when_true:.0%}",
                )
                for m in calibration.models
            ),
        )
        yield Note(
            "If the Bayes factors are right, each mean posterior probability equals the prior one. "
            f"▲ marks a gap that chance gives less than {calibration.level:.1%} of the time. A "
            "bias of less than about 5 standard errors may go unseen. An evidence was unreliable "
            f"in {count(calibration.unreliable, 'data set')}."
        )


def reproduce(result: AuditResult) -> Iterator[Block]:
    yield Code(result.command or "")
    yield _table(
        "The data's SHA-256",
        ("Model", "Hash"),
        ((m.name, m.data_hash or m.not_made.get("data_hash", MISSING)) for m in result.models),
    )
    run = [("Seed", str(result.seed)), ("Run time", f"{amount(result.seconds)} s")]
    yield Facts([*run, *result.versions.items()])


def guidelines(result: AuditResult) -> Iterator[Block]:
    for title, answers in checklist.items(result).items():
        yield _table(
            title, ("Item", "Asks for", "Where"), ((a.label, a.item, a.where) for a in answers)
        )
