"""The comparison of several models, by Bayes factors and by LOO: its finding and its tables."""

from collections.abc import Iterator

from bayestwin.reports.audit.description import table
from bayestwin.reports.audit.figures import factor, nats
from bayestwin.reports.document import Block, Items, Note
from bayestwin.reports.numbers import probability
from bayestwin.reports.text import MISSING, with_error
from bayestwin.results.audit import AuditResult
from bayestwin.results.evidence import EvidenceResult, ModelEvidence
from bayestwin.words import count, listing

# In nats: a Bayes factor of 3, below which Jeffreys found it barely worth a mention.
_SLIGHT = 1.1
# Below this difference in elpd, its standard error is not to be trusted (Sivula et al. 2020).
_SMALL_ELPD = 4


def by_bayes_factor(result: AuditResult) -> str:
    """The two most probable models, in a sentence."""
    if not result.evidence:
        return ""
    best, second, *_ = _ranked(result.evidence)
    log, se = -(second.log_bayes_factor or 0), second.log_bayes_factor_se
    size = f"a Bayes factor of BF₁₀ = {factor(log, se)} (log {nats(log, se)})"
    if log < _SLIGHT:
        return f"The data hardly tell {best.name} from {second.name}, with {size}."
    return f"The data favour {best.name} over {second.name} by {size}."


def by_loo(result: AuditResult) -> str:
    """The two models that predict best, in a sentence."""
    if not result.loo:
        return ""
    best, second, *_ = result.loo
    gap, se = -second.difference, second.difference_se
    is_clear = gap > max(2 * se, _SMALL_ELPD)
    said = (
        f"In leave-one-out cross-validation, the elpd of {best.model} exceeds that of "
        f"{second.model} by {with_error(gap, se)}, which is "
        f"{'a clear difference' if is_clear else 'no clear difference'}"
    )
    is_doubtful = best.above_threshold or second.above_threshold
    return said + ", though LOO is unreliable for some observations" * bool(is_doubtful) + "."


def blocks(result: AuditResult) -> Iterator[Block]:
    if result.evidence:
        yield from _evidences(result, result.evidence)
    yield table(
        "Leave-one-out cross-validation, ± one standard error over the observations",
        ("Model", "elpd", "Difference from the best", "High Pareto k"),
        (
            (
                each.model,
                with_error(each.elpd, each.se),
                with_error(each.difference, each.difference_se) if at else "0",
                f"{each.above_threshold:,}",
            )
            for at, each in enumerate(result.loo)
        ),
    )
    if "loo" in result.not_made:
        yield Note(f"There is no difference in LOO: {result.not_made['loo'].removesuffix('.')}.")
    if result.evidence:
        yield from _probabilities(result, result.evidence)
    yield from _calibration(result)


def _ranked(evidence: EvidenceResult) -> list[ModelEvidence]:
    return sorted(evidence.models, key=lambda model: -(model.log_bayes_factor or 0))


def _evidences(result: AuditResult, evidence: EvidenceResult) -> Iterator[Block]:
    ranked = _ranked(evidence)

    def row(model: ModelEvidence) -> tuple[str, ...]:
        log, se = -(model.log_bayes_factor or 0), model.log_bayes_factor_se
        method = "weighted" if model.effective_size else model.method.replace("smc", "SMC")
        return (
            model.name,
            "undefined" if model.log_evidence is None else nats(model.log_evidence, model.se),
            *((MISSING,) * 2 if model is ranked[0] else (nats(log, se), factor(log, se))),
            method + ", unreliable" * (not model.reliable),
        )

    yield table(
        f"Evidences, and the Bayes factor of {ranked[0].name} against each other model. Logarithms "
        "are natural, ± one numerical standard error",
        ("Model", "Log evidence", "Log Bayes factor", "Bayes factor", "Method"),
        map(row, ranked),
    )
    warnings = (f"{model.name}: {text}" for model in ranked for text in model.warnings)
    yield Items.of(*warnings, status="warning")
    told = {note for model in result.models if model.derivation for note in model.derivation.notes}
    yield from (Note(f"{m.name}: {note}") for m in ranked for note in m.notes if note not in told)
    yield from map(Note, evidence.notes)


def _probabilities(result: AuditResult, evidence: EvidenceResult) -> Iterator[Block]:
    # An error ε in a log Bayes factor moves a probability by up to ε/4.
    is_fine = max(model.log_bayes_factor_se or 0 for model in evidence.models) < 0.02

    def shown(p: float) -> str:
        return probability(p) if is_fine or min(p, 1 - p) < 0.02 else f"{p:.2f}"

    yield table(
        "Each model's posterior probability, at each value of its own prior probability",
        ("Model", *(f"{prior:g}" for prior in result.prior_probabilities)),
        ((odds.model, *map(shown, odds.posterior)) for odds in result.prior_odds),
    )
    needed = [f"{shown(odds.needed)} for {odds.model}" for odds in result.prior_odds]
    yield Note(
        "The other models share the rest of the prior evenly. The prior probability at which the "
        f"posterior one reaches 0.95 is {listing(needed)}."
    )


def _calibration(result: AuditResult) -> Iterator[Block]:
    if not (calibration := result.calibration):
        return
    yield table(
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
