"""Make every part of an audit that can be made, and keep the reason for each that cannot."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import xarray as xr

from bayestwin.density.interface import Values
from bayestwin.errors import InputError, describe_error
from bayestwin.execution.seeds import derive_seed
from bayestwin.execution.session import Session
from bayestwin.execution.state import quietly
from bayestwin.execution.versions import versions
from bayestwin.results.audit import NO_PARAMETERS, AuditResult, Curve, ModelAudit
from bayestwin.results.evidence import EvidenceResult
from bayestwin.results.records import Result
from bayestwin.results.verdict import Verdict, worst
from bayestwin.validation.audit import comparison, curves, predictive
from bayestwin.validation.audit.description import describe
from bayestwin.validation.audit.draws import Draws, affordable
from bayestwin.validation.audit.loo import leave_one_out
from bayestwin.validation.audit.posterior import summarise
from bayestwin.validation.audit.power_scaling import power_scale
from bayestwin.validation.audit.subject import Subject
from bayestwin.validation.audit.widening import Widened, widen
from bayestwin.validation.fingerprint import data_hash, digest

# For the prior predictive check of each model, and again for its fit. Of the latter, the test of
# the leave-one-out predictions has this share.
FALSE_ALARM, _SHARE_OF_LOO = 0.01, 0.2
_EXACT_DRAWS = 20_000


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The verbs that an audit calls, with their options bound. `sbc` is None unless asked for."""

    derive: Callable[..., Any]
    validate: Callable[..., Result]
    evidence: Callable[..., EvidenceResult]
    sbc: Callable[..., Result] | None
    variations: Sequence[curves.Variation]
    simulations: int
    seed: int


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
    audits, widened = zip(*(_audit(subject, plan, session) for subject in subjects), strict=True)
    if len(subjects) > 1:
        _compare(subjects, plan, session, parts)
    compared = parts.made.get("evidence")
    found: list[Curve] = []
    for variation in plan.variations:
        session.progress(f"The evidence at {len(variation.values)} values of {variation.name}.")
        with parts.attempt(f"curve of {variation.name}"):
            found += curves.refitted(variation, subjects, compared, plan.evidence)
    found += curves.reweighted({a.name: w for a, w in zip(audits, widened, strict=True)}, compared)
    result = AuditResult(
        verdict="inconclusive",
        findings=(),
        models=audits,
        curves=tuple(found),
        **parts.made,
        not_made=parts.not_made,
        false_alarm=FALSE_ALARM,
        seed=plan.seed,
        versions=versions(),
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
            if "sbc" in model.not_made:
                yield "inconclusive"
        if model.sbc:
            yield model.sbc.verdict
    if result.evidence:
        yield "pass" if result.evidence.reliable else "inconclusive"
    # What is not made here was asked for: a comparison, its calibration or a curve.
    if result.not_made or any(curve.warnings for curve in result.curves):
        yield "inconclusive"
    if result.calibration and any(model.flagged for model in result.calibration.models):
        yield "fail"


def _audit(subject: Subject, plan: Plan, session: Session) -> tuple[ModelAudit, dict[str, Widened]]:
    parts, case, density = _Parts(), subject.case, subject.density
    rng = np.random.default_rng(derive_seed(plan.seed, "audit", subject.name))
    twin, sampled, draws = None, None, None
    widened: dict[str, Widened] = {}

    session.progress(f"{subject.name}: reading the model, and deriving its twin.")
    with parts.attempt("description"):
        parts.made["description"] = describe(subject)
    with parts.attempt("data_hash"):
        parts.made["data_hash"] = _data_hash(subject)
    with parts.attempt("derivation"):
        twin = plan.derive(case.model)
        parts.made["derivation"] = twin.result
    with parts.attempt("prior_predictive"):
        parts.made["prior_predictive"] = predictive.prior_checks(subject, FALSE_ALARM, rng)

    if not density.parameters:
        lacking = "validation", "posterior", "loo", "power_scaling"
        parts.not_made |= dict.fromkeys(lacking, NO_PARAMETERS)
        with parts.attempt("posterior_predictive"):
            _check_predictions(subject, {}, predictive.SIMULATIONS, parts, rng)
        return ModelAudit(name=subject.name, **parts.made, not_made=parts.not_made), widened

    session.progress(f"{subject.name}: sampling, and judging the draws.")
    judged = replace(case, reference=twin) if case.reference is None else case
    with parts.attempt("validation", "draws"), TemporaryDirectory() as folder:
        validation = plan.validate(judged, out=folder)
        parts.made["validation"] = _without_files(validation)
        sampled = _stored_draws(subject, validation, Path(folder))
    if plan.sbc:
        with parts.attempt("sbc"):
            parts.made["sbc"] = plan.sbc(case)

    session.progress(f"{subject.name}: checking the fit and the priors.")
    with parts.attempt("posterior", "posterior_predictive", "loo", "power_scaling", "widening"):
        draws = sampled if twin is None else _exact_draws(subject, twin, rng)
        if draws is None:
            raise InputError(parts.not_made.get("draws", "the sampler gave no draws"))
    if draws is not None:
        with parts.attempt("posterior"):
            parts.made["posterior"] = summarise(density, draws, sampled, twin)
        _check_fit(subject, draws, parts, rng)
        with parts.attempt("widening"):
            widened = widen(subject.inspection, draws)
    return ModelAudit(name=subject.name, **parts.made, not_made=parts.not_made), widened


def _data_hash(subject: Subject) -> str:
    """For a PyMC model it is the hash that `validate` gives."""
    if subject.density.language == "PyMC":
        return data_hash(subject.case.model)
    return digest(subject.density.observed(), subject.inspection.inputs())


def _exact_draws(subject: Subject, twin: Any, rng: np.random.Generator) -> Draws:
    density = subject.density
    width = sum(each.size for each in (*density.parameters, *density.derived))
    tree = twin.sample(affordable(_EXACT_DRAWS, width) // 4, seed=int(rng.integers(2**31)))
    return Draws.of(density, tree["posterior"].to_dataset())


def _stored_draws(subject: Subject, validation: Result, folder: Path) -> Draws | None:
    for check in validation.cases[0].checks:
        if check.draws_file:
            with xr.open_dataset(folder / check.draws_file, group="posterior") as posterior:
                draws = Draws.of(subject.density, posterior)
            return draws.thinned(affordable(draws.count, subject.density.size))
    return None


def _without_files(result: Result) -> Result:
    (case,) = result.cases
    checks = tuple(replace(check, draws_file=None) for check in case.checks)
    return replace(result, cases=(replace(case, checks=checks),))


def _check_fit(subject: Subject, draws: Draws, parts: _Parts, rng: np.random.Generator) -> None:
    observed = subject.density.observed() or {}
    draws = draws.thinned(
        affordable(predictive.SIMULATIONS, sum(x.size for x in observed.values()))
    )
    values, simulated, log_likelihood = draws.values(), {}, {}
    with parts.attempt("posterior_predictive"):
        simulated = _check_predictions(subject, values, draws.count, parts, rng)
    with parts.attempt("loo"):
        log_likelihood = subject.inspection.log_likelihood(values, draws.count)
        level = FALSE_ALARM * _SHARE_OF_LOO
        found = leave_one_out(log_likelihood, observed, simulated, draws.chains, level, rng)
        parts.made["loo"] = found
    with parts.attempt("power_scaling"):
        terms = log_likelihood or subject.inspection.joint_log_likelihood(values, draws.count)
        parts.made["power_scaling"] = power_scale(subject.inspection, draws, terms)


def _check_predictions(
    subject: Subject, values: Values, count: int, parts: _Parts, rng: np.random.Generator
) -> Values:
    observed = predictive.observed_by(subject)
    simulated = subject.inspection.replicate(values, count, rng)
    level = FALSE_ALARM * (1 - _SHARE_OF_LOO)
    parts.made["posterior_predictive"] = predictive.posterior_checks(observed, simulated, level)
    return simulated


def _compare(subjects: Sequence[Subject], plan: Plan, session: Session, parts: _Parts) -> None:
    session.progress("Computing the evidence of each model.")
    with parts.attempt("evidence"):
        parts.made["evidence"] = found = plan.evidence({s.name: s.case.model for s in subjects})
        parts.made["prior_probabilities"] = comparison.PRIOR_PROBABILITIES
        parts.made["prior_odds"] = comparison.prior_odds(found)
    if plan.sbc and "evidence" in parts.made:
        with parts.attempt("calibration"):
            calibrate = partial(comparison.calibrate, subjects, plan.evidence, plan.simulations)
            parts.made["calibration"] = calibrate(plan.seed, session)
