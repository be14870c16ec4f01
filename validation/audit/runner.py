"""Make every part of an audit that can be made, and keep the reason for each that cannot."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from bayestwin.density.interface import Density, Values
from bayestwin.density.selection import chosen_variables
from bayestwin.derivation.twin.derived import DerivedTwin
from bayestwin.engines.base import Engine
from bayestwin.errors import InputError, describe_error
from bayestwin.execution.seeds import derive_seed
from bayestwin.execution.session import Session
from bayestwin.execution.state import quietly
from bayestwin.marginal_likelihood.runs import PooledEstimate
from bayestwin.results.audit import NO_PARAMETERS, AuditResult, Curve, LooDifference, ModelAudit
from bayestwin.results.evidence import EvidenceResult
from bayestwin.results.records import SUPPLIED, Result
from bayestwin.results.verdict import Verdict, worst
from bayestwin.validation import runner
from bayestwin.validation.audit import comparison, curves, fits, loo, predictive
from bayestwin.validation.audit.description import describe
from bayestwin.validation.audit.draws import AuditDraws, affordable
from bayestwin.validation.audit.posterior import summarise
from bayestwin.validation.audit.power_scaling import power_scale
from bayestwin.validation.audit.software import maker_of, versions_for
from bayestwin.validation.audit.subject import Subject
from bayestwin.validation.audit.widening import Widened, widen
from bayestwin.validation.case import Case
from bayestwin.validation.fingerprint import data_hash, digest
from bayestwin.validation.plan import CasePlan
from bayestwin.validation.references.search import with_reference
from bayestwin.validation.settings import Settings

# For the prior predictive check of each model, and again for its fit. Of the latter, the test of
# the leave-one-out predictions has this share.
FALSE_ALARM, _SHARE_OF_LOO = 0.01, 0.2
# The twin's error is a fiftieth of this in nats, which gives a Bayes factor its third digit.
_EVIDENCE_TOLERANCE = 0.25
# Below this effective size, a mean is not known to a tenth of its sd.
_FEWEST_EFFECTIVE = 100


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What an audit calls, with its options bound. `sbc` is None unless asked for.

    `compare` takes densities by name, and the evidences that are known already.
    """

    settings: Settings
    sampler: Engine | None
    compare: Callable[[Sequence[tuple[str, Density]], Mapping[str, PooledEstimate]], EvidenceResult]
    evidence: Callable[..., EvidenceResult]
    sbc: Callable[..., Result] | None
    variations: Sequence[curves.Variation]
    simulations: int


@dataclass
class _Kept:
    """What the comparison needs of a model, beyond its record."""

    widened: dict[str, Widened] = field(default_factory=dict)
    scored: loo.Scored | None = None


@dataclass
class _Parts:
    """The fields of a record as they are made."""

    made: dict[str, Any] = field(default_factory=dict)
    not_made: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def attempt(self, *names: str) -> Iterator[None]:
        """If the block raises, those of `names` that it has not made yet get the reason."""
        try:
            with quietly(), np.errstate(all="ignore"):
                yield
        except Exception as error:
            reason = str(error) if isinstance(error, InputError) else describe_error(error)
            self.not_made |= {name: reason for name in names if name not in self.made}


def run(subjects: Sequence[Subject], plan: Plan, session: Session) -> AuditResult:
    """The result has no findings yet, since those are words."""
    start, parts = time.monotonic(), _Parts()
    if len(subjects) > 1:
        plan = replace(
            plan, settings=replace(plan.settings, evidence_tolerance=_EVIDENCE_TOLERANCE)
        )
    kept = {subject.name: _Kept() for subject in subjects}
    audits = tuple(_audit(subject, plan, session, kept[subject.name]) for subject in subjects)
    if len(subjects) > 1:
        _compare(subjects, audits, plan, session, parts)
        with parts.attempt("loo"):
            parts.made["loo"] = _loo_differences(audits, kept)
    compared = parts.made.get("evidence")
    found: list[Curve] = []
    for variation in plan.variations:
        session.progress(f"The evidence at {len(variation.values)} values of {variation.name}.")
        with parts.attempt(f"curve of {variation.name}"):
            found += curves.refitted(variation, subjects, compared, plan.evidence)
    found += curves.reweighted({name: each.widened for name, each in kept.items()}, compared)
    result = AuditResult(
        verdict="inconclusive",
        findings=(),
        models=audits,
        curves=tuple(found),
        **parts.made,
        not_made=parts.not_made,
        false_alarm=FALSE_ALARM,
        seed=plan.settings.seed,
        versions=versions_for(subjects, audits),
        command=session.command,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        seconds=round(time.monotonic() - start, 1),
    )
    return replace(result, verdict=worst(_verdicts(result, subjects)))


def _verdicts(result: AuditResult, subjects: Sequence[Subject]) -> Iterator[Verdict]:
    """Of every computation. A model without parameters has none to check."""
    for model, subject in zip(result.models, subjects, strict=True):
        if subject.density.parameters:
            yield model.validation.verdict if model.validation else "inconclusive"
            if "sampling" in model.not_made:
                yield "error"
            if "sbc" in model.not_made or model.other_data:
                yield "inconclusive"
        if model.sbc:
            yield model.sbc.verdict
    if result.evidence:
        yield "pass" if result.evidence.reliable else "inconclusive"
    # But for LOO, what is not made here was asked for: a comparison, its calibration or a curve.
    if result.not_made.keys() - {"loo"} or any(curve.warnings for curve in result.curves):
        yield "inconclusive"
    if result.calibration and any(model.flagged for model in result.calibration.models):
        yield "fail"


def _audit(subject: Subject, plan: Plan, session: Session, kept: _Kept) -> ModelAudit:
    parts, settings = _Parts(), replace(plan.settings, var_names=subject.var_names)
    rng = np.random.default_rng(derive_seed(settings.seed, "audit", subject.name))
    with parts.attempt("description"):
        parts.made["description"] = describe(subject)
    with parts.attempt("data_hash"):
        parts.made["data_hash"] = _data_hash(subject)
    if subject.density.parameters:
        fit = _fit_of(subject, plan, session, parts)
        session.progress(f"{subject.name}: deriving the twin, and judging the fit.")
        twin, case = _twin_of(subject.case, settings, parts, session)
        draws = None if fit is None else _judge(subject, case, fit, twin, settings, parts)
        if plan.sbc:
            with parts.attempt("sbc"):
                parts.made["sbc"] = plan.sbc(subject.case)
        session.progress(f"{subject.name}: checking the model against the data, and its priors.")
        if draws := _draws_to_check(subject, draws, twin, parts, rng):
            _check_fit(subject, draws, parts, kept, rng)
    else:
        _check_point(subject, parts, kept, rng)
    with parts.attempt("prior_predictive"):
        parts.made["prior_predictive"] = predictive.prior_checks(subject, FALSE_ALARM, rng)
    return ModelAudit(name=subject.name, **parts.made, not_made=parts.not_made)


def _data_hash(subject: Subject) -> str:
    """For a PyMC model it is the hash that `validate` gives."""
    if subject.density.language == "PyMC":
        return data_hash(subject.case.model)
    return digest(subject.density.observed(), subject.inspection.inputs())


def _fit_of(subject: Subject, plan: Plan, session: Session, parts: _Parts) -> xr.DataTree | None:
    if subject.fit is not None:
        parts.made |= {"sampler": SUPPLIED, "other_data": fits.other_data(subject, subject.fit)}
        parts.made["software"] = maker_of(subject.fit)
        return subject.fit
    engine = plan.sampler or fits.sampler_for(subject)
    plan.settings.refuse_unused_options([engine.name], ())
    parts.made["sampler"] = engine.name
    session.progress(f"{subject.name}: sampling with {engine.name}.")
    with parts.attempt("sampling", "validation", "posterior"):
        return fits.usual_fit(subject, engine, plan.settings)
    return None


def _twin_of(
    case: Case, settings: Settings, parts: _Parts, session: Session
) -> tuple[DerivedTwin | None, Case]:
    """The twin if there is one, and the case with the best reference to be had."""
    notes = case.notes
    if case.reference is None:
        with quietly():
            case = with_reference(case, settings, session.progress)
    if isinstance(case.reference, DerivedTwin):
        parts.made["derivation"] = case.reference.result
        return case.reference, case
    reasons = [note for note in case.notes if note not in notes]
    parts.not_made["derivation"] = reasons[0] if reasons else "The model has its own reference."
    return None, case


def _judge(
    subject: Subject,
    case: Case,
    fit: xr.DataTree,
    twin: DerivedTwin | None,
    settings: Settings,
    parts: _Parts,
) -> AuditDraws | None:
    density, draws = subject.density, None
    with parts.attempt("validation"):
        if case.reference is None:
            # With its model, a case would have the search for a reference made again.
            names = tuple(each.name for each in chosen_variables(density, settings.var_names))
            held = tuple(name for name in names if name in fit["posterior"].data_vars)
            case, settings = replace(case, model=None), replace(settings, var_names=held or None)
        # The fit is judged as a supplied one, so no engine is left to take options.
        settings = replace(settings, sampler_options={})
        parts.made["validation"] = runner.run([CasePlan.of(case, draws=fit)], settings, Session())
    with parts.attempt("posterior"):
        draws = AuditDraws.of(density, fit["posterior"].to_dataset(), subject.var_names)
        parts.made["posterior"] = summarise(density, draws, twin)
    return draws


def _draws_to_check(
    subject: Subject,
    own: AuditDraws | None,
    twin: DerivedTwin | None,
    parts: _Parts,
    rng: np.random.Generator,
) -> AuditDraws | None:
    """A wrong fit would make a right model look wrong, so the twin stands in."""
    density, validation = subject.density, parts.made.get("validation")
    sizes = [x.size for x in (density.observed() or {}).values()]
    most = affordable(predictive.SIMULATIONS, max(sum(sizes), density.size))
    checks = validation.cases[0].checks if validation else ()
    is_wrong = parts.made.get("other_data") or any(check.verdict == "fail" for check in checks)
    is_usable = not is_wrong and any((check.ess or 0) >= _FEWEST_EFFECTIVE for check in checks)
    with parts.attempt("posterior_predictive", "loo", "power_scaling", "widening"):
        if twin and twin.sample and not (is_usable and own and own.parameters):
            tree = twin.sample(most // 4, seed=int(rng.integers(2**31)))
            parts.made["twin_drawn"] = True
            return AuditDraws.of(density, tree["posterior"].to_dataset(), subject.var_names)
        if own is None:
            raise InputError(parts.not_made["posterior"])
        if not own.parameters:
            raise InputError("the fit lacks some of the model's parameters")
        return own.thinned(most)
    return None


def _check_fit(
    subject: Subject, draws: AuditDraws, parts: _Parts, kept: _Kept, rng: np.random.Generator
) -> None:
    observed = subject.density.observed() or {}
    values, simulated, log_likelihood = draws.values(), {}, {}
    with parts.attempt("posterior_predictive"):
        simulated = _check_predictions(subject, values, draws.count, parts, rng)
    with parts.attempt("loo"):
        log_likelihood = subject.inspection.log_likelihood(values, draws.count)
        level = FALSE_ALARM * _SHARE_OF_LOO
        found, elpd = loo.leave_one_out(
            log_likelihood,
            observed,
            simulated,
            draws.chains,
            level,
            rng,
            subject.inspection.first_index,
        )
        parts.made["loo"] = found
        kept.scored = loo.Scored(elpd, observed, sum(each.above_threshold for each in found))
    with parts.attempt("power_scaling"):
        terms = log_likelihood or subject.inspection.joint_log_likelihood(values, draws.count)
        parts.made["power_scaling"] = power_scale(subject.inspection, draws, terms)
    with parts.attempt("widening"):
        kept.widened = widen(subject.inspection, draws)


def _check_point(subject: Subject, parts: _Parts, kept: _Kept, rng: np.random.Generator) -> None:
    """A model without parameters learns nothing from the data, so its elpd is its likelihood."""
    lacking = "derivation", "validation", "posterior", "loo", "power_scaling"
    parts.not_made |= dict.fromkeys(lacking, NO_PARAMETERS)
    with parts.attempt("posterior_predictive"):
        _check_predictions(subject, {}, predictive.SIMULATIONS, parts, rng)
    with parts.attempt():
        terms = subject.inspection.log_likelihood({}, 1)
        kept.scored = loo.Scored(terms, subject.density.observed() or {})


def _check_predictions(
    subject: Subject, values: Values, count: int, parts: _Parts, rng: np.random.Generator
) -> Values:
    observed = predictive.observed_by(subject)
    simulated = subject.inspection.replicate(values, count, rng)
    level = FALSE_ALARM * (1 - _SHARE_OF_LOO)
    parts.made["posterior_predictive"] = predictive.posterior_checks(observed, simulated, level)
    return simulated


def _compare(
    subjects: Sequence[Subject],
    audits: Sequence[ModelAudit],
    plan: Plan,
    session: Session,
    parts: _Parts,
) -> None:
    session.progress("Comparing the models.")
    known = {
        audit.name: PooledEstimate(
            log_evidence=twin.log_evidence,
            se=twin.se,
            method="derived",
            effective_size=twin.effective_size,
        )
        for audit, subject in zip(audits, subjects, strict=True)
        # A twin that came with the model may be of other data.
        if (twin := audit.derivation) and subject.case.reference is None
        if twin.log_evidence is not None and twin.se is not None
    }
    with parts.attempt("evidence"):
        found = plan.compare([(subject.name, subject.density) for subject in subjects], known)
        parts.made["evidence"] = found
        parts.made["prior_probabilities"] = comparison.PRIOR_PROBABILITIES
        parts.made["prior_odds"] = comparison.prior_odds(found)
    if plan.sbc and "evidence" in parts.made:
        with parts.attempt("calibration"):
            calibrate = partial(comparison.calibrate, subjects, plan.evidence, plan.simulations)
            parts.made["calibration"] = calibrate(plan.settings.seed, session)


def _loo_differences(
    audits: Sequence[ModelAudit], kept: Mapping[str, _Kept]
) -> tuple[LooDifference, ...]:
    scored = {name: each.scored for name, each in kept.items() if each.scored}
    if len(scored) < 2:
        lacking = next(audit for audit in audits if audit.name not in scored)
        raise InputError(f"for {lacking.name}, {lacking.not_made['loo']}")
    return loo.differences(scored)
