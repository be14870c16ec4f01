"""The verdict on one set of supplied draws, in plain words and with the reference beside them."""

from collections.abc import Iterator

from bayestwin.reports.document import Block, Document, Facts, Item, Items, Note
from bayestwin.reports.overview import worst_first
from bayestwin.reports.text import MISSING, amount, bound, number, percent_bound, resolved
from bayestwin.reports.wording import explanation, label, status
from bayestwin.results.charts import TextTable
from bayestwin.results.records import NO_REFERENCE, SUPPLIED, Check, ParameterResult, Result


def judged_draws(result: Result) -> Check | None:
    """The posterior check, if the run judged one set of supplied draws and ran no engine."""
    if len(result.cases) != 1 or result.settings.samplers or result.settings.evidence:
        return None
    checks = result.cases[0].checks
    return next((c for c in checks if (c.kind, c.engine) == ("posterior", SUPPLIED)), None)


def document(result: Result, check: Check, *, rows: int | None = None) -> Document:
    """The table shows the worst `rows` parameters, or all."""
    (case,) = result.cases
    others = [each for each in case.checks if each is not check]
    blocks: list[Block] = [
        Items.of(*_why(check), *largest_errors(check), *_ruled_out(result, check)),
        Items(
            [
                Item(explanation(c), status(c), label(c).removesuffix(" (supplied)").capitalize())
                for c in others
            ]
        ),
        _table(check, "exact" if case.exact else "ref.", rows),
        Facts([("Reference", case.reference)] * (case.reference != NO_REFERENCE)),
        # Without a reference, the notes are the reason that has been given above.
        *[Note(note) for note in case.notes if note not in check.message],
    ]
    return Document("Your draws", _headline(result, check), blocks, result.verdict, result.created)


def _headline(result: Result, check: Check) -> str:
    (case,) = result.cases
    posterior = "the exact posterior" if case.exact else "the reference"
    if case.effective_size:
        posterior = f"the weighted twin (effective size {case.effective_size:,.0f})"
    if check.verdict == "fail":
        return f"These draws do not match {posterior}."
    if check.verdict == "pass":
        found = f"These draws match {posterior}"
        against = [c.kind for c in case.checks if c.verdict != "pass" and c.known is None]
        if against:
            return f"{found} within the tolerance, but the {against[0]} check did not pass."
        return f"{found}{' in the chosen variables' * bool(result.settings.var_names)}."
    if check.passing_tolerance:
        return "No fault was found, but these draws are too few to rule out the tolerance."
    if check.unjudged:
        return "Some parameters could not be judged."
    return "These draws could not be judged."


def _why(check: Check) -> Iterator[str]:
    """A message starts with a parameter's name, which must keep its case."""
    if check.verdict != "pass" or check.known:
        yield f"{'Why: ' * (check.verdict != 'fail')}{explanation(check).rstrip('.')}."


def largest_errors(check: Check) -> Iterator[str]:
    if not (parameters := check.parameters) or check.conditional:
        return
    mean = max(parameters, key=lambda p: abs(p.mean_error))
    scale = max(parameters, key=lambda p: abs(p.scale_error))
    size = f"{abs(scale.scale_error):,.1%} too {'large' if scale.scale_error > 0 else 'small'}"
    centre = "mean" if mean.reference_sd else "median"
    spread = "sd" if scale.reference_sd else "spread"
    errors = [
        f"the {centre} of {mean.name} is {_off(mean.mean_error)}",
        f"the {spread} of {scale.name} is {size}",
    ]
    if with_ends := [p for p in parameters if p.tail_error is not None]:
        end = max(with_ends, key=lambda p: abs(p.tail_error or 0))
        lower, upper = (
            abs((ours or 0) - (theirs or 0))
            for ours, theirs in ((end.lower, end.reference_lower), (end.upper, end.reference_upper))
        )
        side = "lower" if lower > upper else "upper"
        errors.append(f"the {side} end of the 95% interval of {end.name} is {_off(end.tail_error)}")
    yield f"Largest errors: {'; '.join(errors)}."


def _off(error: float | None) -> str:
    size = number(abs(error or 0), ".2f" if abs(error or 0) < 100 else ".3g")
    return f"{size} sd too {'high' if (error or 0) > 0 else 'low'}"


def _ruled_out(result: Result, check: Check) -> Iterator[str]:
    if check.verdict != "pass" or check.mean_bound is None or check.scale_bound is None:
        return
    tolerance = result.settings.tolerance or 0.0
    given = ", given the other parameters" * check.conditional
    yield (
        f"Ruled out, with 95% confidence: an error above {bound(check.mean_bound)} sd in a mean, "
        f"or above {percent_bound(check.scale_bound)} in an sd{given}. The tolerance is "
        f"{tolerance:g} sd and {50 * tolerance:g}%."
    )
    if heavy := [p.name for p in check.parameters if p.width_error is not None]:
        names = ", ".join(heavy[:3]) + f" and {len(heavy) - 3:,} more" * (len(heavy) > 3)
        yield (
            f"For {names}, the tails are too heavy to bound the sd, so the bound is on the width "
            "of the central 68% interval."
        )


def _table(check: Check, theirs: str, rows: int | None) -> TextTable:
    parameters = [p for p in worst_first(check) if p.mean is not None]
    shown = parameters[:rows]
    caption = f"The draws beside the {theirs.replace('ref.', 'reference')} values, the worst first"
    return TextTable(
        caption=caption + f" ({len(shown)} of {len(parameters):,})" * (shown != parameters),
        header=("parameter", "mean", theirs, "sd", theirs, "95% interval", theirs, "ESS"),
        rows=tuple(map(_cells, shown)),
    )


def _cells(p: ParameterResult) -> tuple[str, ...]:
    # Three digits of the sd.
    fine = (p.reference_sd or p.sd or 0) / 10

    def shown(value: float | None) -> str:
        return resolved(value, fine)

    def interval(lower: float | None, upper: float | None) -> str:
        return MISSING if lower is None else f"{shown(lower)} to {shown(upper)}"

    return (
        p.name + " ▲" * p.flagged,
        *map(shown, (p.mean, p.reference_mean, p.sd, p.reference_sd)),
        interval(p.lower, p.upper),
        interval(p.reference_lower, p.reference_upper),
        amount(p.ess),
    )
