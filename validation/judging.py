"""One engine on one case: run it, stage by stage, and hand what it makes to the checks.

Every case here has a `Reference`, or None, as its reference.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xarray as xr

from bayestwin.density.fits import names_in
from bayestwin.density.matching import to_matrix
from bayestwin.engines.base import Engine
from bayestwin.errors import InputError, describe_error
from bayestwin.execution.seeds import derive_seed
from bayestwin.reference import Declined, Part, Reference
from bayestwin.results.records import SUPPLIED, Check, CheckKind
from bayestwin.results.verdict import Verdict
from bayestwin.validation import extent
from bayestwin.validation.case import Case, built
from bayestwin.validation.checks.estimated import SummariesTest, TwoSampleTest
from bayestwin.validation.checks.evidence import EvidenceTest
from bayestwin.validation.checks.posterior import ConditionalTest, PosteriorTest
from bayestwin.validation.checks.stages import (
    Assessment,
    Batch,
    StageRule,
    judge_in_stages,
    judge_once,
)
from bayestwin.validation.checks.wording import listed
from bayestwin.validation.fit import Fit
from bayestwin.validation.model_density import MappedDensity
from bayestwin.validation.settings import Settings

# At least this many predictions per squared tolerance: ten times what a pass takes.
_PREDICTIONS = 300
# What is supplied has one stage only, so another engine runs as long as at its second.
_SUPPLIED_STAGE = 1
# Stages stop growing at this many numbers, which is 1 GB.
_MOST_NUMBERS = 2**27
# The posterior check is the first of these for which the reference has the part.
_POSTERIOR_TESTS = PosteriorTest, TwoSampleTest, SummariesTest, ConditionalTest
# A check needs any one of its parts.
_NEEDS: dict[CheckKind, set[Part]] = {
    "identity": {"logpdf"},
    "evidence": {"log_evidence"},
    "posterior": {test.needs for test in _POSTERIOR_TESTS},
    "predictive": {"predictive"},
}


@dataclass(frozen=True)
class Outcome:
    """The checks of one task, and the draws of its last stage as netCDF."""

    checks: tuple[Check, ...]
    draws: bytes | None = None


def possible(reference: Reference | None, *kinds: CheckKind) -> list[CheckKind]:
    """Those of the checks for which the reference has the parts."""
    return [kind for kind in kinds if reference and _NEEDS[kind] & reference.parts]


def evidence_kinds(reference: Reference | None, engine: Engine) -> list[CheckKind]:
    return possible(reference, "evidence") + possible(reference, "posterior") * engine.has_particles


def fit_of(case: Case, tree: xr.DataTree, settings: Settings, seconds: float | None = None) -> Fit:
    left_out = extent.left_out(case, settings.var_names, names_in(tree["posterior"].to_dataset()))
    return Fit(tree, case.reference, case.mapping, seconds, left_out)


def judge_identity(case: Case, settings: Settings) -> Outcome:
    from bayestwin.validation.checks.identity import check_identity

    density = MappedDensity(case.density, list(case.reference.marginals), case.mapping)
    seed = derive_seed(settings.seed, case.name, "identity")
    return Outcome((check_identity(density, case.reference, seed=seed),))


def judge_sampler(case: Case, engine: Engine, settings: Settings, false_alarm: float) -> Outcome:
    """`false_alarm` is each test's share of the run's budget."""
    model = None if case.model is None else built(case.model)
    sample = engine.prepare(model, settings.for_engine(engine.name, is_sampler=True))
    tests = _Tests(case, engine, settings, false_alarm)

    def draw(stage: int, size: int) -> Batch:
        seed = derive_seed(settings.seed, case.name, engine.name, stage)
        start = time.process_time()
        tree = sample(draws=size, chains=settings.chains, seed=seed)
        seconds = time.process_time() - start
        tests.begin(stage)
        return fit_of(case, tree, settings, seconds).batch(seed)

    parameters = len(case.reference.parameters or case.reference.entries) if case.reference else 0
    affordable = max(_MOST_NUMBERS // (settings.chains * max(parameters, 1)), settings.samples)
    judges: dict[CheckKind, Callable[[Batch], Assessment]] = {
        "posterior": lambda batch: tests.posterior(batch.content),
        "predictive": tests.predictions,
    }
    checks, last = judge_in_stages(
        draw,
        [judges[kind] for kind in possible(case.reference, "posterior", "predictive")],
        size=settings.samples,
        max_size=min(settings.max_samples, affordable),
    )
    fit: Fit = last.content
    checks = [_covering(check, case, fit, settings) for check in checks]
    return Outcome((fit.diagnostics(engine.name, settings.tolerance), *checks), fit.to_keep())


def judge_evidence(case: Case, engine: Engine, settings: Settings, false_alarm: float) -> Outcome:
    model = None if case.model is None else built(case.model)
    estimate = engine.prepare(model, settings.for_engine(engine.name, is_sampler=False))
    tests = _Tests(case, engine, settings, false_alarm)

    def draw(stage: int, size: int) -> Batch:
        seed = derive_seed(settings.seed, case.name, engine.name, stage)
        tests.begin(stage)
        return Batch(estimate(runs=size, seed=seed), seed, size, settings.particles)

    def particles_of(batch: Batch) -> Fit:
        return fit_of(case, xr.DataTree.from_dict({"posterior": batch.content.particles}), settings)

    def evidence(batch: Batch) -> Assessment:
        return tests.evidence(lambda test: test.assess(batch.content.log_evidence))

    def particles(batch: Batch) -> Assessment:
        return tests.posterior(particles_of(batch), particles=True)

    judges = {"evidence": evidence, "posterior": particles}
    kinds = evidence_kinds(case.reference, engine)
    checks, last = judge_in_stages(
        draw, [judges[kind] for kind in kinds], size=settings.runs, max_size=settings.max_runs
    )
    if not engine.has_particles:
        return Outcome(tuple(checks))
    fit = particles_of(last)
    return Outcome(tuple(_covering(check, case, fit, settings) for check in checks), fit.to_keep())


def judge_supplied_draws(case: Case, fit: Fit, settings: Settings, false_alarm: float) -> Outcome:
    try:
        batch = fit.batch(None)
    except FloatingPointError as error:
        raise InputError(f"among the draws, {error}") from error
    diagnostics = fit.diagnostics(SUPPLIED, settings.tolerance)
    found = _Tests(case, None, settings, false_alarm).posterior(fit, diagnostics=diagnostics)
    check = _covering(judge_once(found, batch), case, fit, settings)
    if check.passing_tolerance and diagnostics.verdict != "pass":
        caveat = "At any tolerance, the case passes only once its diagnostics do"
        check = replace(check, message=f"{check.message}. {caveat}")
    return Outcome((diagnostics, check))


def judge_supplied_evidence(
    case: Case, log_evidence: Sequence[float], settings: Settings, false_alarm: float
) -> Outcome:
    tests = _Tests(case, None, settings, false_alarm)
    found = tests.evidence(lambda test: test.assess_supplied(*log_evidence))
    return Outcome((judge_once(found, Batch(None, None, 1, 1)),))


def _covering(check: Check, case: Case, fit: Fit, settings: Settings) -> Check:
    """A pass covers every free parameter, unless the user chose fewer."""
    if check.kind != "posterior" or not check.parameters:
        return check
    if not (names := extent.unjudged(case, fit, settings.var_names)):
        return check
    check = replace(check, unjudged=tuple(names), passing_tolerance=None)
    if check.verdict == "fail":
        return check
    message = (
        f"{listed(names, ', ')} could not be judged, as the reference does not cover "
        f"{'it' if len(names) == 1 else 'them'}; choose the others with `var_names` for a verdict "
        f"on those alone. For the others: {check.message}"
    )
    return replace(check, verdict="inconclusive", message=message)


class _Tests:
    """The tests of one engine at the stage under way. Without an engine, results were supplied."""

    def __init__(
        self, case: Case, engine: Engine | None, settings: Settings, false_alarm: float
    ) -> None:
        self._case, self._engine, self._settings = case, engine, settings
        self._name, self._false_alarm = engine.name if engine else SUPPLIED, false_alarm
        self.begin(_SUPPLIED_STAGE)

    def begin(self, stage: int) -> None:
        self._stage = stage
        self._fresh: Reference | None = None

    def posterior(
        self, fit: Fit, *, particles: bool = False, diagnostics: Check | None = None
    ) -> Assessment:
        try:
            reference = self._reference
        except Declined as reason:
            return self._without_reference("posterior", reason)
        test = next(test for test in _POSTERIOR_TESTS if test.needs in reference.parts)
        size = reference.effective_size or reference.scores_effective_size
        rule = self._rule(test.needs in ("draws", "summaries") or bool(size))
        tolerance = self._settings.tolerance
        return fit.assessed(test(reference, self._name, tolerance, rule, particles, diagnostics))

    def predictions(self, batch: Batch) -> Assessment:
        from bayestwin.density.pymc.predictive import predict

        prediction, tolerance = self._case.reference.predictive, self._settings.tolerance
        rule = StageRule.sequential(self._false_alarm)
        test = PosteriorTest(prediction.reference, self._name, tolerance, rule, kind="predictive")
        fit: Fit = batch.content
        seed = derive_seed(batch.seed, "predictive")
        # Predictions are slow and carry noise of their own, so long chains are thinned.
        step = max(int(batch.runs * batch.draws * tolerance**2 / _PREDICTIONS), 1)
        thinned = fit.posterior.isel(draw=slice(None, None, step))
        try:
            predicted = predict(built(prediction.model), thinned, seed=seed)
            matrix = to_matrix(predicted, test.reference.parameters)
        except Exception as error:
            return test.broken(describe_error(error))
        return test.assess(matrix, seed=seed, warning=fit.dependence)

    def evidence(self, assess: Callable[[EvidenceTest], Assessment]) -> Assessment:
        try:
            reference = self._reference
        except Declined as reason:
            return self._without_reference("evidence", reason)
        assert reference.log_evidence is not None
        # The runs whose draws these are also gave the evidence.
        runs = reference.draws if reference.draws and len(reference.draws.runs) else None
        test = EvidenceTest(
            float(reference.log_evidence),
            self._name,
            self._settings.evidence_tolerance,
            self._rule(reference.log_evidence_se > 0),
            float(reference.log_evidence_error),
            float(reference.log_evidence_se),
            len(runs.runs) - 1 if runs else np.inf,
            runs.warning if runs else None,
        )
        return assess(test)

    def _without_reference(self, kind: CheckKind, reason: Declined) -> Assessment:
        def describe(found: Assessment, verdict: Verdict) -> Check:
            return Check(kind=kind, engine=self._name, verdict=verdict, message=str(reason))

        rule = StageRule.single(self._false_alarm)
        return Assessment([], rule, {}, describe, warning=str(reason), is_last=True)

    def _rule(self, is_estimate: bool) -> StageRule:
        if self._engine is None:
            return StageRule.single(self._false_alarm)
        if is_estimate and not self._case.reference.rerun:
            return StageRule.against_estimate(self._false_alarm)
        return StageRule.sequential(self._false_alarm)

    @property
    def _reference(self) -> Reference:
        if self._case.reference is None:
            raise Declined(f"there is no reference to judge by. {' '.join(self._case.notes)}")
        if self._fresh is None and self._case.reference.rerun:
            task = self._settings.seed, self._case.name, self._name, self._stage
            try:
                self._fresh = self._rerun(self._stage, derive_seed(*task, "reference"))
            except Exception as error:
                cause = describe_error(error)
                raise Declined(f"the engine that is the reference broke ({cause})") from error
        return self._fresh or self._case.reference

    @cached_property
    def _rerun(self) -> Callable[[int, int], Reference]:
        return self._case.reference.rerun.against(self._engine, self._case)
