"""Judge each engine and each set of draws as `validate` does, one after another."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

import xarray as xr

from bayestwin.engines.base import Engine
from bayestwin.errors import InputError
from bayestwin.execution.seeds import derive_seed
from bayestwin.execution.session import Session
from bayestwin.execution.tasks import Crash, attempt
from bayestwin.execution.versions import versions
from bayestwin.results.comparison import Comparison, EngineResult
from bayestwin.results.verdict import worst
from bayestwin.validation import judging
from bayestwin.validation.case import Case, built
from bayestwin.validation.comparison.accuracy import Accuracy
from bayestwin.validation.comparison.timing import Timed
from bayestwin.validation.fit import Fit
from bayestwin.validation.plan import mapping_for_model
from bayestwin.validation.references.given import reference_of
from bayestwin.validation.references.scope import scope_of
from bayestwin.validation.references.search import with_reference
from bayestwin.validation.settings import Settings

# Unrelated engines run once for all rows, as long as at their second stage in `validate`.
_REFERENCE_STAGE = 1
_CONDITIONAL = (
    "The errors are those of one block given the other parameters, in conditional sds. They say "
    "nothing of any marginal."
)
_BY_SMC = (
    "The reference is SMC, so the errors hold its Monte Carlo error too. A pass shows that the two "
    "agree. It does not rule out a mode that both miss."
)


def run(
    case: Case,
    engines: Sequence[Engine],
    draws: Mapping[str, xr.DataTree],
    settings: Settings,
    session: Session,
) -> Comparison:
    """Engines share no cores, so that their times can be compared."""
    names = tuple(engine.name for engine in engines)
    if twice := draws.keys() & names:
        raise InputError(f"an engine and a set of draws are both named {min(twice)!r}")
    settings.refuse_unused_options(names, ())
    model = None if case.model is None or not engines else built(case.model)
    # Whatever can be refused is tried before the long fits.
    prepared: dict[str, Timed | Crash] = {}
    for engine in engines:
        session.progress(f"Compiling {engine.name}")
        own = settings.for_engine(engine.name, is_sampler=True)
        prepared[engine.name] = attempt(partial(Timed, engine, model, own))
    if case.reference is None:
        session.progress(f"Looking for a reference: {case.name}")
    if isinstance(found := attempt(partial(_with_fixed_reference, case, settings)), Crash):
        raise RuntimeError(f"the search for a reference broke: {found.message}")
    budget = settings.false_alarm if engines else settings.supplied_false_alarm
    judge = _Judge(found, Accuracy(found.reference), settings, budget / (len(names) + len(draws)))
    supplied = [_row(name, attempt(partial(judge.draws, name, fit))) for name, fit in draws.items()]
    if draws and engines:
        judge = replace(judge, case=replace(found, mapping=mapping_for_model(found)))
    rows = []
    for name, timed in prepared.items():
        outcome = timed if isinstance(timed, Crash) else attempt(partial(judge.engine, timed))
        rows.append(_row(name, outcome))
        session.progress(f"[{len(rows)}/{len(prepared)}] {name}: {rows[-1].verdict}")
    of_draws = [note for fit in draws.values() for note in fit.attrs.get("notes", ())]
    is_conditional = found.reference.conditional_scores and not found.reference.parameters
    return Comparison(
        name=case.name,
        engines=(*rows, *supplied),
        reference=found.reference.description,
        scope=scope_of(found.reference),
        warnings=(
            *(judge.disagreement() if engines else ()),
            *[_CONDITIONAL] * bool(is_conditional),
        ),
        notes=(*found.notes, *of_draws),
        settings=settings.record(
            samplers=names,
            false_alarm=budget,
            **dict.fromkeys(("evidence_tolerance", "particles", "runs", "max_runs")),
        ),
        versions=versions(),
        command=session.command,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
    )


def _with_fixed_reference(case: Case, settings: Settings) -> Case:
    """The case with one `Reference` for all rows, and without its predictive."""
    if case.reference is None and case.model is not None:
        case = with_reference(case, settings)
    reference = reference_of(replace(case, prediction=None))
    if reference is None or not judging.possible(reference, "posterior"):
        reason = "the reference has no marginals to compare draws with"
        raise InputError(f"{case.name}: {reason if reference else ' '.join(case.notes)}")
    if reference.rerun:
        seed = derive_seed(settings.seed, case.name, "reference")
        drawn = reference.rerun.against(None, built(case.model))(_REFERENCE_STAGE, seed)
        reference = replace(reference, rerun=None, draws=drawn.draws, scope=_BY_SMC)
    return replace(case, reference=replace(reference, predictive=None), prediction=None)


def _mapping_for(fit: xr.DataTree, mapping: Mapping[str, str]) -> dict[str, str]:
    """A set that has a parameter, and nothing of its expression, is not the one that is meant."""
    own = set(fit["posterior"].data_vars)
    return {
        name: expression
        for name, expression in mapping.items()
        if name.partition("[")[0] not in own or own & set(re.findall(r"\w+", expression))
    }


def _row(name: str, outcome: EngineResult | Crash) -> EngineResult:
    if isinstance(outcome, Crash):
        return EngineResult(name=name, verdict="error", message=outcome.message)
    return outcome


@dataclass(frozen=True)
class _Judge:
    case: Case
    accuracy: Accuracy
    settings: Settings
    false_alarm: float

    def engine(self, timed: Timed) -> EngineResult:
        outcome = judging.judge_sampler(self.case, timed.engine, self.settings, self.false_alarm)
        row = self._row(timed.engine.name, timed.fit, outcome, timed.seconds)
        return replace(row, compile_seconds=timed.compile_seconds)

    def draws(self, name: str, fit: xr.DataTree) -> EngineResult:
        seconds = fit.attrs.get("seconds", fit["posterior"].attrs.get("sampling_time"))
        case = replace(self.case, mapping=_mapping_for(fit, self.case.mapping))
        try:
            outcome = judging.judge_supplied_draws(case, fit, self.settings, self.false_alarm)
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        return replace(self, case=case)._row(
            name, fit, outcome, float(seconds) if seconds else None
        )

    def disagreement(self) -> tuple[str, ...]:
        """If the model is not the reference's, a right engine fails."""
        if self.case.model is None or not judging.possible(self.case.reference, "identity"):
            return ()
        found = attempt(partial(judging.judge_identity, self.case, self.settings))
        if isinstance(found, Crash):
            return (f"The model could not be checked against the reference: {found.message}",)
        (check,) = found.checks
        if check.verdict == "pass" or check.blame == "evidence-constant":
            return ()
        return (f"A failure may not be the engine's: {check.message}",)

    def _row(
        self, name: str, tree: xr.DataTree, outcome: judging.Outcome, seconds: float | None
    ) -> EngineResult:
        diagnostics, posterior = outcome.checks
        warned = diagnostics.verdict != "pass" or tree.attrs.get("warnings")
        fit = Fit(tree, self.case.reference, self.case.mapping)
        said = [posterior.message, *[diagnostics.message] * bool(warned)]
        if fit.lacking:
            said.append(f"the draws lack {', '.join(fit.lacking)}, which went unjudged")
        verdict = worst([diagnostics.verdict, posterior.verdict])
        row = EngineResult(name=name, verdict=verdict, message="; ".join(said), seconds=seconds)
        return self.accuracy.of(row, fit, posterior.parameters)
