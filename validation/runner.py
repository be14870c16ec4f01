"""Run the planned cases under one false-alarm budget."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from bayestwin.density.selection import chosen_variables
from bayestwin.errors import InputError
from bayestwin.execution.journal import Journal
from bayestwin.execution.progress import Progress
from bayestwin.execution.session import Session
from bayestwin.execution.state import quietly
from bayestwin.execution.versions import versions
from bayestwin.execution.workers import Crash, Task, Workers
from bayestwin.results.records import CaseResult, Check, Result, RunSettings
from bayestwin.results.verdict import worst
from bayestwin.validation.case import Case, Prediction
from bayestwin.validation.draws_files import save_draws
from bayestwin.validation.fingerprint import data_hash, digest, model_hash, reference_hash
from bayestwin.validation.judging import Outcome
from bayestwin.validation.plan import CasePlan
from bayestwin.validation.settings import Settings


def run(plans: Sequence[CasePlan], settings: Settings, session: Session) -> Result:
    out, progress = session.out, session.progress
    start = time.monotonic()
    if len({plan.case.name for plan in plans}) < len(plans):
        raise InputError(f"two cases have the same name: {[plan.case.name for plan in plans]}")
    samplers = tuple(dict.fromkeys(engine.name for plan in plans for engine in plan.samplers))
    evidence = tuple(dict.fromkeys(engine.name for plan in plans for engine in plan.evidence))
    settings.refuse_unused_options(samplers, evidence)
    for plan in plans if settings.var_names else ():
        if plan.case.reference is None and plan.case.model is not None:
            # A name that the model lacks is refused before the search for a reference.
            chosen_variables(plan.case.density, settings.var_names)
    data = {plan.case.name: data_hash(plan.case.model) for plan in plans}
    workers = session.workers
    if not (samplers or evidence):
        # A worker would take longer to start than the little that there is to do.
        workers = replace(workers, jobs=1)
    # Without engines there is nothing to resume, and a fingerprint would build the model again.
    kept = out if samplers or evidence or session.resume else None
    journal = Journal(
        kept, _fingerprint(plans, data, settings) if kept else {}, resume=session.resume
    )

    by_name = _with_references(plans, settings, workers, progress)
    sampled = sum(plan.tests for plan in by_name.values())
    supplied = sum(plan.supplied_tests for plan in by_name.values())
    budget = settings.supplied_false_alarm if supplied and not sampled else settings.false_alarm
    share = budget / max(sampled + supplied, 1)
    with quietly():
        early = {name: plan.judge_supplied(settings, share) for name, plan in by_name.items()}
    tasks = [task for plan in by_name.values() for task in plan.tasks(settings, share)]
    lacks_reference = any(
        plan.case.reference is None and plan.evidence for plan in by_name.values()
    )
    if not (tasks or any(early.values()) or lacks_reference):
        raise InputError("there is nothing to check: no engine, no draws and no identity")

    done: dict[tuple[str, ...], tuple[Check, ...]] = {}
    if tasks:
        progress(f"Tasks: {len(tasks)}. Compiling takes most of the time.")
    in_order = sorted(tasks, key=lambda task: by_name[task.key[0]].turn_of(task))
    finished = journal.run(workers, in_order, tuple[Check, ...], partial(_settle, out))
    for task, found in finished:
        name, role, engine = task.key
        done[task.key] = by_name[name].checks_of(task, found) if isinstance(found, Crash) else found
        verdict = worst(check.verdict for check in done[task.key])
        progress(f"[{len(done)}/{len(tasks)}] {name}, {engine or role}: {verdict}")

    cases = []
    for name, plan in by_name.items():
        checks = [check for task in tasks if task.key[0] == name for check in done[task.key]]
        cases.append(replace(plan.result(checks + early[name], settings), data_hash=data[name]))
    used = settings.record(samplers=samplers, evidence=evidence, false_alarm=budget)
    return result_of(cases, used, session.command, start)


def result_of(
    cases: Sequence[CaseResult], settings: RunSettings, command: str | None, start: float
) -> Result:
    return Result(
        verdict=worst(case.verdict for case in cases),
        cases=tuple(cases),
        settings=settings,
        versions=versions(),
        command=command,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        seconds=round(time.monotonic() - start, 1),
    )


def _fingerprint(
    plans: Sequence[CasePlan], data: dict[str, str], settings: Settings
) -> dict[str, str]:
    pairs: list[Case | Prediction] = [plan.case for plan in plans]
    pairs += [plan.case.prediction for plan in plans if plan.case.prediction]
    return {
        "data": digest(data),
        "model": digest([model_hash(each.model) for each in pairs]),
        "reference": digest([reference_hash(each.reference) for each in pairs]),
        "settings": digest(settings, [(p.samplers, p.evidence, p.case.mapping) for p in plans]),
    }


def _with_references(
    plans: Sequence[CasePlan], settings: Settings, workers: Workers, progress: Progress
) -> dict[str, CasePlan]:
    """The plans, each with the best reference to be had, or with a note on why there is none."""
    by_name = {plan.case.name: plan for plan in plans}
    lacking = [p.case for p in plans if p.case.reference is None and p.case.model is not None]
    if not lacking:
        return by_name
    from bayestwin.validation.references.search import with_reference

    progress(f"Looking for a reference: {', '.join(case.name for case in lacking)}")
    tasks = [
        Task((case.name,), partial(with_reference, case, settings, progress)) for case in lacking
    ]
    for task, found in workers.run(tasks):
        plan = by_name[task.key[0]]
        if isinstance(found, Crash):
            note = f"The search for a reference broke: {found.message}."
            found = replace(plan.case, notes=(*plan.case.notes, note))
        by_name[plan.case.name] = replace(plan, case=found)
    return by_name


def _settle(out: Path | None, task: Task, outcome: Outcome) -> tuple[Check, ...]:
    if out is None or outcome.draws is None:
        return outcome.checks
    name = save_draws(out, task.key[0], task.key[2], outcome.draws)
    return tuple(replace(check, draws_file=name) for check in outcome.checks)
