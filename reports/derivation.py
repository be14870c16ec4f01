"""A derivation in words and formulas."""

from collections import Counter

from bayestwin.reports.document import Block, Cited, Document, Equations, Items, Note, Section
from bayestwin.reports.fit import summary_table
from bayestwin.reports.text import bound, with_error
from bayestwin.results.derivation import DerivationResult, NoDerivation
from bayestwin.results.fit import ParameterSummary

_SCOPE = (
    "The twin is derived from the model's own density. It shares nothing with a sampler, but it "
    "cannot show that the model is the one that you meant."
)


def document(result: DerivationResult | NoDerivation) -> Document:
    if isinstance(result, NoDerivation):
        advice = (
            "`bayestwin evidence` can still estimate its evidence, and `bayestwin validate` judges "
            "it by the strongest reference that is left."
        )
        headline = f"The model has no twin: {result.reason}."
        return Document("Twin", headline, [advice], "inconclusive")
    precision = (
        f"Each mean has a numerical standard error of at most {bound(result.mean_error)} posterior "
        f"sds, and each probability is good to {bound(result.cdf_error)}."
    )
    methods = "The posterior was derived from the model's structure with bayestwin, and no MCMC."
    sentences = [methods, *(step.description for step in result.steps)]
    return Document(
        "Weighted twin" if result.is_weighted else "Exact twin",
        _headline(result),
        [
            Section("Derivation", derivation_blocks(result)),
            Section(
                "Posterior",
                [
                    summary_table(
                        "Means, sds and central intervals", _scalars_first(result), result.prob
                    ),
                    Note(precision),
                ],
            ),
            Items.of(*result.notes),
            Section("Methods", [Cited([(sentence, []) for sentence in sentences])]),
        ],
    )


def derivation_blocks(result: DerivationResult) -> list[Block]:
    """For any document that has a derived twin to show."""
    blocks: list[Block] = []
    for at, step in enumerate(result.steps, 1):
        blocks += [f"{at}. {step.description}", Equations([step.formula])]
    if not result.is_weighted and len(result.steps) > 1:
        blocks.append(
            "The derived conditional density agreed with the model's own, both in the bulk and far "
            "out."
        )
    return [*blocks, Note(_SCOPE)]


def _headline(result: DerivationResult) -> str:
    start = f"{result.name}: " * bool(result.name) + f"n = {result.n:,}, "
    size = result.effective_size
    weights = f" The draws are weighted, with an effective size of {size:,.0f}." if size else ""
    if result.log_evidence is None:
        return f"{start}a posterior and no evidence.{weights}"
    # Digits beyond the sixth are of no use in a Bayes factor.
    evidence = with_error(result.log_evidence, max(result.se or 0, 1e-5))
    return f"{start}log evidence = {evidence}.{weights}"


def _scalars_first(result: DerivationResult) -> dict[str, ParameterSummary]:
    """A long table shows its first rows only, and those should be the hyperparameters."""
    sizes = Counter(name.partition("[")[0] for name in result.posterior)
    return dict(
        sorted(result.posterior.items(), key=lambda row: max(sizes[row[0].partition("[")[0]], 8))
    )
