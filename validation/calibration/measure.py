"""Run the trials and count."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import batched, product
from typing import Any

from scipy import stats

from bayestwin.execution.progress import Progress
from bayestwin.execution.workers import Crash, Task, Workers
from bayestwin.results.calibration import Detection, FalseAlarms, Rate
from bayestwin.validation.calibration.chains import EXACT_CHAINS
from bayestwin.validation.calibration.trials import Fault, Trials

# The first stage, and one that draws more.
_STAGES = (0, 1)
# A stage's own level is too small to measure well, so larger ones stand beside it.
_LEVELS = (0.05, 0.01)
_REPLICATES_PER_TASK = 10


def rate(count: int, trials: int) -> Rate:
    lower, upper = stats.binomtest(count, trials).proportion_ci()
    return Rate(count=count, trials=trials, rate=count / trials, lower=lower, upper=upper)


def false_alarms(
    cases: Sequence[Trials], replicates: int, workers: Workers, progress: Progress
) -> Iterator[FalseAlarms]:
    """Pooled over the cases, `replicates` from each."""
    first = cases[0]
    sources = [*([first.engine.name] if first.engine else []), *EXACT_CHAINS]
    stages = _STAGES[: 1 if first.supplied else None]
    calls = {
        (trials.case.name, source, str(stage)): partial(trials.p_value, source, stage)
        for trials, source, stage in product(cases, sources, stages)
        if source not in EXACT_CHAINS or trials.reference.sample
    }
    found = _replicated(calls, replicates, workers, progress)
    for source, stage in product(sources, stages):
        p_values = [p for key, ps in found.items() if key[1:] == (source, str(stage)) for p in ps]
        judged = [p for p in p_values if p is not None]
        for level in sorted({*_LEVELS, first.rule.level}, reverse=True) if p_values else ():
            yield FalseAlarms(
                source=source,
                stage=stage + 1,
                draws=first.size_at(stage),
                level=level,
                judged=len(judged),
                rejected=rate(sum(p < level for p in judged), len(p_values)),
            )


def detection(
    cases: Sequence[Trials],
    faults: Sequence[Fault],
    replicates: int,
    workers: Workers,
    progress: Progress,
) -> Iterator[Detection]:
    calls = {(trials.case.name, "faults"): partial(trials.verdicts, faults) for trials in cases}
    found = _replicated(calls, replicates, workers, progress)
    for key, (index, (kind, size)) in product(calls if replicates else (), enumerate(faults)):
        verdicts = [each[index] for each in found[key]]
        yield Detection(
            case=key[0],
            fault=kind,
            size=size,
            failed=rate(verdicts.count("fail"), replicates),
            passed=rate(verdicts.count("pass"), replicates),
        )


def _replicated(
    calls: dict[Any, Any], replicates: int, workers: Workers, progress: Progress
) -> dict[tuple[str, ...], list[Any]]:
    tasks = [
        Task((*key, str(numbers[0])), partial(_each, call, numbers))
        for key, call in calls.items()
        for numbers in batched(range(replicates), _REPLICATES_PER_TASK)
    ]
    found: dict[tuple[str, ...], list[Any]] = defaultdict(list)
    for done, (task, results) in enumerate(workers.run(tasks), 1):
        if isinstance(results, Crash):
            raise RuntimeError(f"{', '.join(task.key[:2])}: {results.message}")
        found[task.key[:-1]] += results
        if len(found[task.key[:-1]]) == replicates:
            progress(f"[{done}/{len(tasks)}] {task.key[0]}: {task.key[1]}")
    return found


def _each(call: Callable[[int], Any], numbers: Sequence[int]) -> list[Any]:
    return [call(number) for number in numbers]
