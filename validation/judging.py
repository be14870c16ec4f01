"""One engine on one case: run it, stage by stage, and hand what it makes to the checks."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import xarray as xr

from bayestwin.engines.base import Engine
from bayestwin.errors import InputError, describe_error
from bayestwin.results.records import Check, CheckKind
from bayestwin.validation.case import Case, built
from bayestwin.validation.checks.blame import SUPPLIED
from bayestwin.validation.checks.diagnostics import check_diagnostics, dependent_chains
from bayestwin.validation.checks.evidence import EvidenceTest
from bayestwin.validation.checks.posterior import PosteriorTest
from bayestwin.validation.checks.stages import Batch, Look, Rule, judge_in_stages, judge_once
from bayestwin.validation.draws_files import to_netcdf
from bayestwin.validation.matching import parameters_of, to_matrix
from bayestwin.validation.seeds import derive_seed
from bayestwin.validation.settings import Settings

# At least this many predictions per squared tolerance: ten times what a pass takes.
_PREDICTIONS = 300


@dataclass(frozen=True)
class Outcome:
    """The checks of one task, and the draws of its last stage as netCDF."""

    checks: tuple[Check, ...]
    draws: bytes | None = None


@dataclass(frozen=True)
class Fit:
    """Draws, and the same as an array (chain, draw, parameter) in the reference's terms."""

    tree: xr.DataTree
    case: Case
    seconds: float | None = None

    @cached_property
    def posterior(self) -> xr.Dataset:
        return self.tree["posterior"].to_dataset()

    @cached_property
    def parameters(self) -> list[str]:
        return list(getattr(self.case.reference, "marginals", ()) or parameters_of(self.posterior))

    @cached_property
    def matrix(self) -> np.ndarray:
        matrix = to_matrix(self.posterior, self.parameters, self.case.mapping)
        if not matrix.size:
            raise InputError("there are no draws")
        if len(bad := np.argwhere(~np.isfinite(matrix))):
            chain, draw, column = bad[0]
            raise FloatingPointError(
                f"{self.parameters[column]} is {matrix[chain, draw, column]} in chain {chain}, "
                f"draw {draw} (counting from 0); {len(bad):,} values are not finite"
            )
        return matrix

    @cached_property
    def dependence(self) -> str | None:
        found = dependent_chains(self.matrix, self.parameters)
        return found[1] if found else None

    def batch(self, seed: int | None) -> Batch:
        return Batch(self, seed, *self.matrix.shape[:2])

    def diagnostics(self, engine: str, tolerance: float) -> Check:
        stats = self.tree.children.get("sample_stats", {})
        diverging = stats["diverging"].transpose("chain", "draw") if "diverging" in stats else None
        return check_diagnostics(
            self.matrix,
            self.parameters,
            engine=engine,
            tolerance=tolerance,
            diverging=None if diverging is None else diverging.values,
            seconds=self.seconds,
        )

    def to_keep(self) -> bytes:
        groups = {"posterior": self.posterior.drop_attrs()}
        if "diverging" in (stats := self.tree.children.get("sample_stats", {})):
            groups["sample_stats"] = stats.to_dataset()[["diverging"]].drop_attrs()
        return to_netcdf(xr.DataTree.from_dict(groups))


def sampler_kinds(case: Case) -> list[CheckKind]:
    """The tests that a case's reference makes possible for a sampler's draws."""
    kinds: list[CheckKind] = ["posterior"] if hasattr(case.reference, "marginals") else []
    return [*kinds, "predictive"] if case.prediction else kinds


def evidence_kinds(case: Case) -> list[CheckKind]:
    has_evidence = getattr(case.reference, "log_evidence", None) is not None
    kinds: list[CheckKind] = ["evidence"] if has_evidence else []
    return [*kinds, "posterior"] if hasattr(case.reference, "marginals") else kinds


def judge_identity(case: Case, settings: Settings) -> Outcome:
    from bayestwin.validation.checks.identity import check_identity
    from bayestwin.validation.model_density import density_of

    density = density_of(built(case.model), list(case.reference.marginals), case.mapping)
    seed = derive_seed(settings.seed, case.name, "identity")
    return Outcome((check_identity(density, case.reference, seed=seed),))


def judge_sampler(case: Case, engine: Engine, settings: Settings, false_alarm: float) -> Outcome:
    """`false_alarm` is each test's share of the run's budget."""
    model = None if case.model is None else built(case.model)
    sample = engine.prepare(model, settings.for_engine(engine.name, is_sampler=True))

    def draw(stage: int, size: int) -> Batch:
        seed = derive_seed(settings.seed, case.name, engine.name, stage)
        start = time.process_time()
        tree = sample(draws=size, chains=settings.chains, seed=seed)
        return Fit(tree, case, time.process_time() - start).batch(seed)

    test = PosteriorTest(case.reference, engine.name, settings.tolerance, _rule(case, false_alarm))
    judges = {"posterior": partial(chains_look, test), "predictive": _predictive(case, test)}
    checks, last = judge_in_stages(
        draw,
        [judges[kind] for kind in sampler_kinds(case)],
        size=settings.samples,
        max_size=settings.max_samples,
    )
    fit: Fit = last.content
    return Outcome((fit.diagnostics(engine.name, settings.tolerance), *checks), fit.to_keep())


def judge_evidence(case: Case, engine: Engine, settings: Settings, false_alarm: float) -> Outcome:
    model = None if case.model is None else built(case.model)
    estimate = engine.prepare(model, settings.for_engine(engine.name, is_sampler=False))
    rule = _rule(case, false_alarm)

    def draw(stage: int, size: int) -> Batch:
        seed = derive_seed(settings.seed, case.name, engine.name, stage)
        return Batch(estimate(runs=size, seed=seed), seed, size, settings.particles)

    def fit_of(batch: Batch) -> Fit:
        return Fit(xr.DataTree.from_dict({"posterior": batch.content.particles}), case)

    def evidence_look(batch: Batch) -> Look:
        return _evidence_test(case, engine.name, settings, rule).look(batch.content.log_evidence)

    def particles_look(batch: Batch) -> Look:
        test = PosteriorTest(case.reference, engine.name, settings.tolerance, rule, particles=True)
        return test.look(fit_of(batch).matrix)

    judges = {"evidence": evidence_look, "posterior": particles_look}
    kinds = [kind for kind in evidence_kinds(case) if kind == "evidence" or engine.has_particles]
    checks, last = judge_in_stages(
        draw, [judges[kind] for kind in kinds], size=settings.runs, max_size=settings.max_runs
    )
    return Outcome(tuple(checks), fit_of(last).to_keep() if engine.has_particles else None)


def judge_supplied_draws(
    case: Case, draws: xr.DataTree, settings: Settings, false_alarm: float
) -> Outcome:
    fit = Fit(draws, case)
    try:
        batch = fit.batch(None)
    except FloatingPointError as error:
        raise InputError(f"among the draws, {error}") from error
    test = PosteriorTest(case.reference, SUPPLIED, settings.tolerance, Rule.single(false_alarm))
    check = judge_once(chains_look(test, batch), batch)
    return Outcome((fit.diagnostics(SUPPLIED, settings.tolerance), check))


def judge_supplied_evidence(
    case: Case, log_evidence: Sequence[float], settings: Settings, false_alarm: float
) -> Outcome:
    test = _evidence_test(case, SUPPLIED, settings, Rule.single(false_alarm))
    return Outcome((judge_once(test.look_at_supplied(*log_evidence), Batch(None, None, 1, 1)),))


def _rule(case: Case, false_alarm: float) -> Rule:
    sampled = getattr(case.reference, "is_sampled", False)
    return Rule.against_estimate(false_alarm) if sampled else Rule.sequential(false_alarm)


def _evidence_test(case: Case, engine: str, settings: Settings, rule: Rule) -> EvidenceTest:
    return EvidenceTest(
        float(case.reference.log_evidence),
        engine,
        settings.evidence_tolerance,
        rule,
        reference_error=float(getattr(case.reference, "log_evidence_error", 0.0)),
        reference_se=float(getattr(case.reference, "log_evidence_se", 0.0)),
    )


def chains_look(test: PosteriorTest, batch: Batch) -> Look:
    return test.look(batch.content.matrix, weak=batch.content.dependence)


def _predictive(case: Case, posterior_test: PosteriorTest) -> Callable[[Batch], Look]:
    def look(batch: Batch) -> Look:
        from bayestwin.engines.predictive import predict

        assert case.prediction is not None
        test = replace(posterior_test, reference=case.prediction.reference, kind="predictive")
        fit: Fit = batch.content
        seed = derive_seed(batch.seed, "predictive")
        # Predictions are slow and carry noise of their own, so long chains are thinned.
        step = max(int(batch.runs * batch.draws * test.tolerance**2 / _PREDICTIONS), 1)
        thinned = fit.posterior.isel(draw=slice(None, None, step))
        try:
            predicted = predict(built(case.prediction.model), thinned, seed=seed)
            matrix = to_matrix(predicted, list(test.reference.marginals))
        except Exception as error:
            return test.broken(describe_error(error))
        return test.look(matrix, seed=seed, weak=fit.dependence)

    return look
