"""Which cases each suite holds, and the engines that it runs unless told otherwise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bayestwin.engines import SAMPLERS
from bayestwin.validation.case import Case
from bayestwin.validation.settings import is_installed
from bayestwin.validation.suites import quick
from bayestwin.validation.suites.entry import Entry


@dataclass(frozen=True)
class Suite:
    description: str
    entries: Sequence[Entry]
    samplers: tuple[str, ...] = ("nutpie",)
    evidence: tuple[str, ...] = ("pymc-imh",)


SUITES = {
    "quick": Suite("The five lecture models, on cases where every engine is sound", quick.ENTRIES),
}
CASES = {entry.name: entry for suite in SUITES.values() for entry in suite.entries}


def case_named(name: str) -> Case:
    entry = CASES[name]
    return replace(entry.make(name), title=entry.title, known=entry.known)


def suite_named(name: str) -> list[Case]:
    suite = SUITES[name]
    samplers = [sampler for sampler in suite.samplers if is_installed(SAMPLERS[sampler])]
    absent = tuple(
        f"{s} is not installed, so it was not run." for s in {*suite.samplers} - {*samplers}
    )
    return [
        replace(
            case,
            sampler=case.sampler or samplers,
            evidence=suite.evidence,
            notes=case.notes + absent,
        )
        for case in (case_named(entry.name) for entry in suite.entries)
    ]
