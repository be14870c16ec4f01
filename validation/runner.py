"""Run the planned cases under one false-alarm budget."""

from __future__ import annotations

import platform
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version

from bayestwin.errors import InputError
from bayestwin.results.records import CaseResult, Check, Result, RunSettings
from bayestwin.results.verdict import worst
from bayestwin.validation.checks.stages import SUPPLIED_FALSE_ALARM
from bayestwin.validation.plan import CasePlan
from bayestwin.validation.settings import Settings
from bayestwin.validation.workers import Workers

Progress = Callable[[str], None]

_PACKAGES = "bayestwin pymc pytensor nutpie numpyro jax numba arviz arviz-stats numpy scipy xarray"


def run(
    plans: Sequence[CasePlan],
    settings: Settings,
    workers: Workers,
    *,
    progress: Progress,
    supplied_false_alarm: float | None = None,
    command: str | None = None,
) -> Result:
    start = time.monotonic()
    by_name = {plan.case.name: plan for plan in plans}
    if len(by_name) < len(plans):
        raise InputError(f"two cases have the same name: {[plan.case.name for plan in plans]}")
    samplers = tuple(dict.fromkeys(engine.name for plan in plans for engine in plan.samplers))
    evidence = tuple(dict.fromkeys(engine.name for plan in plans for engine in plan.evidence))
    settings.refuse_unused_options(samplers, evidence)

    supplied = {
        n: plan.judge_supplied(settings, supplied_false_alarm) for n, plan in by_name.items()
    }
    tests = sum(plan.tests for plan in plans)
    tasks = [
        t for plan in plans for t in plan.tasks(settings, settings.false_alarm / max(tests, 1))
    ]
    if not tasks and not any(supplied.values()):
        raise InputError("there is nothing to check: no engine, no draws and no identity")
    done: dict[tuple[str, ...], tuple[Check, ...]] = {}
    progress(f"{len(tasks)} tasks on {len(plans)} cases; compiling takes most of the time")
    # Identities come first, as they find unmatched names before anything is sampled.
    for task, outcome in workers.run(sorted(tasks, key=lambda task: task.key[1] != "identity")):
        name, role, engine = task.key
        done[task.key] = checks = by_name[name].checks_of(task, outcome)
        verdict = worst(check.verdict for check in checks)
        progress(f"[{len(done)}/{len(tasks)}] {name}, {engine or role}: {verdict}")

    cases = [
        plan.result([c for t in tasks if t.key[0] == name for c in done[t.key]] + supplied[name])
        for name, plan in by_name.items()
    ]
    budget = settings.false_alarm if tests or not any(supplied.values()) else 0.0
    if any(supplied.values()):
        budget += supplied_false_alarm or SUPPLIED_FALSE_ALARM
    used = settings.record(samplers=samplers, evidence=evidence, false_alarm=budget)
    return result_of(cases, used, command, start)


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


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in _PACKAGES.split():
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found
