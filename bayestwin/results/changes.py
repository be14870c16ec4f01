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


@dataclass(frozen=True, kw_only=True, repr=False)
class Diff(Shown):
    """What changed between two runs, as `diff` returns it.

    Attributes
    ----------
    regression : bool
        Whether any change is a regression.
    old_verdict, new_verdict : str
    changes : tuple
        The regressions first. Each has its `kind`, `case`, `check`, `engine` and `message`.
    versions, settings : dict
        Each one that differs, as (old, new).
    comparisons, false_alarm
        How many numbers were compared, and the most that the chance of a regression can be between
        two runs of right engines that differ in seed alone.
    format_version : int

    Examples
    --------
    >>> import bayestwin as bt
    >>> reference = bt.Reference(log_evidence=-3.0)
    >>> old, new = (bt.validate(reference=reference, log_evidence=(x, 0.02)) for x in (-3, -4))
    >>> found = bt.diff(old, new)
    >>> found.old_verdict, found.new_verdict
    ('pass', 'fail')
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
