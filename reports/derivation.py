"""A derivation in words and formulas."""

from collections import Counter

from bayestwin.reports.document import (
    Block,
    Cited,
    Document,
    DocumentSection,
    Equations,
    Items,
    Note,
)
from bayestwin.reports.fit import tails
from bayestwin.reports.numbers import interval, supported
from bayestwin.reports.text import with_error
from bayestwin.reports.views import SHORT_ROWS
from bayestwin.results.charts import TextTable
from bayestwin.results.derivation import DerivationResult, NoDerivation
from bayestwin.results.fit import ParameterSummary
from bayestwin.words import count, listing

_SCOPE = (
    "The twin is derived from the model's own density. It shares nothing with a sampler, but it "
    "cannot show that the model is the one that you meant."
)
_SYMBOLS = (
    "In each step, x stands for the variables that it removes, φ for any that remain, and D for "
    "the data. The symbols are not the model's names."
)
# At a normal's 2.5% quantile, an error of 1 in the probability is one of 17 sds. A bound on it is
# three standard errors.
_SDS_PER_BOUND = 17 / 3


def document(result: DerivationResult | NoDerivation) -> Document:
    if isinstance(result, NoDerivation):
        advice = (
            "`bayestwin evidence` can still estimate its evidence, and `bayestwin validate` judges "
            "it by the strongest reference that is left."
        )
        headline = f"The model has no twin: {result.reason}."
        return Document("Twin", headline, [advice], "inconclusive")
    methods = "The posterior was derived from the model's structure with bayestwin, and no MCMC."
    sentences = [methods, *(step.description for step in result.steps)]
    return Document(
        _title(result),
        _headline(result),
        [
            DocumentSection("Derivation", derivation_blocks(result)),
            DocumentSection("Posterior", [_table(result), Note(_on_digits(result))]),
            Items.of(*result.notes),
            DocumentSection("Methods", [Cited([(sentence, []) for sentence in sentences])]),
        ],
    )


def brief(result: DerivationResult | NoDerivation) -> Document:
    """With the derivation in one line."""
    if isinstance(result, NoDerivation):
        return document(result)
    steps = "; ".join(
        f"{listing(step.variables)} {step.method or step.rule}" for step in result.steps
    )
    blocks: list[Block] = [_table(result), Note(steps and f"Derived: {steps}.")]
    return Document(_title(result), _headline(result), [*blocks, *map(Note, result.notes)])


def derivation_blocks(result: DerivationResult) -> list[Block]:
    """For any document that has a derived twin to show."""
    blocks: list[Block] = []
    for at, step in enumerate(result.steps, 1):
        blocks += [f"{at}. {step.description}", Equations([step.formula])]
    blocks.append(Note.general(_SYMBOLS * bool(result.steps)))
    if not result.is_weighted and len(result.steps) > 1:
        blocks.append(
            "The derived conditional density agreed with the model's own, both in the bulk and far "
            "out."
        )
    return [*blocks, Note.general(_SCOPE)]


def _title(result: DerivationResult) -> str:
    return "Weighted twin" if result.is_weighted else "Exact twin"


def _headline(result: DerivationResult) -> str:
    start = _title(result) + f" of {result.name}" * bool(result.name)
    if result.is_weighted:
        start += f", with an effective size of {result.effective_size:,.0f}"
    start += ": " + f"n = {result.n:,}, " * bool(result.n)
    if result.log_evidence is None:
        return f"{start}a posterior and no evidence."
    # Digits beyond the sixth are of no use in a Bayes factor.
    return f"{start}log evidence = {with_error(result.log_evidence, max(result.se or 0, 1e-5))}."


def _table(result: DerivationResult) -> TextTable:
    def cells(name: str, found: ParameterSummary) -> tuple[str, ...]:
        errors = result.errors.get(name) or _worst_errors(result, found)
        scale = found.sd if found.sd is not None else ((found.upper or 0) - (found.lower or 0)) / 4
        return (
            name,
            supported(found.mean, errors.mean, scale),
            supported(found.sd, errors.sd, scale),
            *interval((found.lower, found.upper), (errors.lower, errors.upper), found.sd),
        )

    return TextTable(
        caption="Means, sds and central intervals",
        header=("parameter", "mean", "sd", *tails(result.prob)),
        rows=tuple(cells(*row) for row in _scalars_first(result).items()),
    )


def _worst_errors(result: DerivationResult, found: ParameterSummary) -> ParameterSummary:
    """For a stored derivation that has the largest errors alone."""
    spread = found.sd or ((found.upper or 0) - (found.lower or 0)) / 4
    moment, end = spread * result.mean_error, spread * result.cdf_error * _SDS_PER_BOUND
    return ParameterSummary(mean=moment, sd=moment, lower=end, upper=end)


def _on_digits(result: DerivationResult) -> str:
    said = "The last digit of each figure is no finer than its own numerical standard error."
    if any(step.rule in ("latent", "importance") for step in result.steps):
        said += " A smaller `precision` gives more digits."
    if undefined := sum(each.sd is None for each in result.posterior.values()):
        said += f" The tails of {count(undefined, 'element')} are too heavy to give an sd."
    return said if result.posterior else ""


def _scalars_first(result: DerivationResult) -> dict[str, ParameterSummary]:
    """A long table shows its first rows only, and those should be the hyperparameters."""
    sizes = Counter(name.partition("[")[0] for name in result.posterior)
    if len(result.posterior) <= SHORT_ROWS:
        return result.posterior
    return dict(sorted(result.posterior.items(), key=lambda row: sizes[row[0].partition("[")[0]]))
