"""Judge each engine and each set of draws as `validate` does, one after another."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

import xarray as xr

from bayestwin.density.selection import chosen_variables
from bayestwin.engines.base import Engine
from bayestwin.errors import InputError
from bayestwin.execution.seeds import derive_seed
from bayestwin.execution.session import Session
from bayestwin.execution.tasks import Crash, attempt
from bayestwin.execution.versions import versions
from bayestwin.results.comparison import Comparison, EngineResult
from bayestwin.results.records import NO_REFERENCE
from bayestwin.results.verdict import worst
from bayestwin.validation import extent, judging
from bayestwin.validation.case import Case, built
from bayestwin.validation.comparison.accuracy import with_accuracy
from bayestwin.validation.comparison.timing import Timed
from bayestwin.validation.fit import Fit
from bayestwin.validation.references.given import reference_of
from bayestwin.validation.references.origin import with_origin_checked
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
    if settings.var_names and case.reference is None:
        chosen_variables(case.density, settings.var_names)
    case, mismatch = with_origin_checked(case, *draws.values())
    if mismatch:
        raise InputError(mismatch.message)
    model = None if case.model is None or not engines else built(case.model)
    # Whatever can be refused is tried before the long fits.
    prepared: dict[str, Timed | Crash] = {}
    for engine in engines:
        session.progress(f"Compiling {engine.name}")
        own = settings.for_engine(engine.name, is_sampler=True)
        prepared[engine.name] = attempt(partial(Timed, engine, model, own))
    if case.reference is None:
        session.progress(f"Looking for a reference: {case.name}")
    if isinstance(found := attempt(partial(_with_fixed_reference, case, settings, session)), Crash):
        note = f"The search for a reference broke: {found.message}."
        found = replace(case, reference=None, prediction=None, notes=(*case.notes, note))
    reference = found.reference
    budget = settings.false_alarm if engines else settings.supplied_false_alarm
    judge = _Judge(found, settings, budget / (len(names) + len(draws)))
    supplied = [_row(name, attempt(partial(judge.draws, name, fit))) for name, fit in draws.items()]
    if draws and engines:
        judge = replace(judge, case=replace(found, mapping=extent.mapping_for_model(found)))
    rows = []
    for name, timed in prepared.items():
        outcome = timed if isinstance(timed, Crash) else attempt(partial(judge.engine, timed))
        rows.append(_row(name, outcome))
        session.progress(f"[{len(rows)}/{len(prepared)}] {name}: {rows[-1].verdict}")
    of_draws = [note for fit in draws.values() for note in fit.attrs.get("notes", ())]
    is_conditional = reference and reference.conditional_scores and not reference.parameters
    of_extent = extent.notes_on(found, None, settings.var_names) if reference else []
    return Comparison(
        name=case.name,
        engines=(*rows, *supplied),
        reference=reference.description if reference else NO_REFERENCE,
        scope=scope_of(reference),
        warnings=(
            *(judge.disagreement() if engines else ()),
            *[_CONDITIONAL] * bool(is_conditional),
        ),
        notes=(*found.notes, *of_draws, *of_extent),
        settings=settings.record(
            samplers=names,
            false_alarm=budget,
            **dict.fromkeys(("evidence_tolerance", "particles", "runs", "max_runs")),
        ),
        versions=versions(),
        command=session.command,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
    )


def _with_fixed_reference(case: Case, settings: Settings, session: Session) -> Case:
    """The case with one `Reference` for all rows, and without its predictive."""
    if case.reference is None and case.model is not None:
        case = with_reference(case, settings, session.progress)
    reference = reference_of(replace(case, prediction=None))
    if reference is None:
        return replace(case, prediction=None)
    if not judging.possible(reference, "posterior"):
        raise InputError(f"{case.name}: the reference has no marginals to compare draws with")
    if reference.rerun:
        seed = derive_seed(settings.seed, case.name, "reference")
        drawn = reference.rerun.against(None, case)(_REFERENCE_STAGE, seed)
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
    settings: Settings
    false_alarm: float

    def engine(self, timed: Timed) -> EngineResult:
        outcome = judging.judge_sampler(self.case, timed.engine, self.settings, self.false_alarm)
        fit = judging.fit_of(self.case, timed.fit, self.settings)
        row = _judged_row(timed.engine.name, fit, outcome, timed.seconds)
        return replace(row, compile_seconds=timed.compile_seconds)

    def draws(self, name: str, tree: xr.DataTree) -> EngineResult:
        seconds = tree.attrs.get("seconds", tree["posterior"].attrs.get("sampling_time"))
        case = replace(self.case, mapping=_mapping_for(tree, self.case.mapping))
        try:
            fit = judging.fit_of(case, tree, self.settings)
            outcome = judging.judge_supplied_draws(case, fit, self.settings, self.false_alarm)
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        return _judged_row(name, fit, outcome, float(seconds) if seconds else None)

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


def _judged_row(
    name: str, fit: Fit, outcome: judging.Outcome, seconds: float | None
) -> EngineResult:
    diagnostics, posterior = outcome.checks[0], outcome.checks[-1]
    if fit.reference is None:
        message = f"there is no reference to judge by; {diagnostics.message}"
        verdict = worst([diagnostics.verdict, "inconclusive"])
        return EngineResult(name=name, verdict=verdict, message=message, seconds=seconds)
    warned = diagnostics.verdict != "pass" or fit.tree.attrs.get("warnings")
    said = [posterior.message, *[diagnostics.message] * bool(warned)]
    if fit.lacking:
        said.append(f"the draws lack {', '.join(fit.lacking)}, which went unjudged")
    verdict = worst([diagnostics.verdict, posterior.verdict])
    row = EngineResult(name=name, verdict=verdict, message="; ".join(said), seconds=seconds)
    draws = fit.matrix.shape[0] * fit.matrix.shape[1]
    return with_accuracy(replace(row, draws=draws), posterior.parameters)
