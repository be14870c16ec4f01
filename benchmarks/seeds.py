"""The verdict of the `quick` suite under many seeds.

Usage: python benchmarks/seeds.py [FIRST LAST]
"""

import sys
from collections import Counter
from dataclasses import replace
from typing import Any

import bayestwin as bt
from bayestwin.engines import EVIDENCE_ENGINES, SAMPLERS
from bayestwin.engines.base import Engine
from bayestwin.validation.suites import suite_named


def compiled_once(engine: Engine) -> Engine:
    """For one case. Only the seed changes between runs, and preparing takes none."""
    prepared = []

    def prepare(*arguments: Any) -> Any:
        prepared[:] = prepared or [engine.prepare(*arguments)]
        return prepared[0]

    return replace(engine, prepare=prepare)


def main(first: int = 1, last: int = 50) -> None:
    cases = [
        replace(
            case,
            sampler=[compiled_once(SAMPLERS["nutpie"])],
            evidence=[compiled_once(EVIDENCE_ENGINES[name]) for name in case.evidence or ()],
        )
        for case in suite_named("quick")
    ]
    verdicts: Counter[str] = Counter()
    stages: Counter[bool] = Counter()
    for seed in range(first, last + 1):
        result = bt.validate(cases, seed=seed, progress=False)
        checks = [(case.name, check) for case in result.cases for check in case.checks]
        verdicts[result.verdict] += 1
        stages.update(stage.rejected for _, check in checks for stage in check.stages)
        odd = [f"{name}, {c.engine}: {c.message}" for name, c in checks if c.verdict != "pass"]
        print(f"seed {seed}: {result.verdict} in {result.seconds:.0f} s", *odd, flush=True)
    print(f"{dict(verdicts)}; {stages[True]} of {stages.total()} stages rejected")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
