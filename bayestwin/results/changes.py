"""What differs between two runs."""

from dataclasses import dataclass
from typing import Literal

from bayestwin.results.records import FORMAT_VERSION, CheckKind
from bayestwin.results.shown import Shown
from bayestwin.results.verdict import Verdict

ChangeKind = Literal["verdict", "vanished", "moved", "efficiency", "speed", "data", "added"]


@dataclass(frozen=True, kw_only=True)
class Change:
    """One difference in a case, or in the `check` of one `engine` there.

    `p_value` is the chance of such a difference under a new seed, Bonferroni-corrected for all
    the comparisons of the diff. It is None for what is not a matter of noise.
    """

    kind: ChangeKind
    regression: bool
    case: str
    check: CheckKind | None = None
    engine: str | None = None
    message: str
    p_value: float | None = None


@dataclass(frozen=True, kw_only=True)
class Diff(Shown):
    """`changes` has the regressions first. `versions` and `settings` map to (old, new).

    `false_alarm` bounds the chance of a regression between two runs of right engines that differ
    in seed alone: the budget of the `comparisons`, plus the new run's own.
    """

    format_version: int = FORMAT_VERSION
    regression: bool
    old_verdict: Verdict
    new_verdict: Verdict
    changes: tuple[Change, ...]
    versions: dict[str, tuple[str | None, str | None]]
    settings: dict[str, tuple[str | None, str | None]]
    comparisons: int
    false_alarm: float

    _report = "diff"
