"""The validator's own error rates, as measured."""

from dataclasses import dataclass

from bayestwin.results.records import FORMAT_VERSION, RunSettings
from bayestwin.results.shown import Shown


@dataclass(frozen=True, kw_only=True)
class Rate:
    """`count` of `trials`, with a 95% Clopper–Pearson interval."""

    count: int
    trials: int
    rate: float
    lower: float
    upper: float


@dataclass(frozen=True, kw_only=True)
class FalseAlarms:
    """How often one stage rejects right draws from `source` when it tests at `level`.

    `judged` counts the trials with enough ESS to reject at all.
    """

    source: str
    stage: int
    draws: int
    level: float
    judged: int
    rejected: Rate


@dataclass(frozen=True, kw_only=True)
class Detection:
    """The verdicts on one parameter shifted by `size` sds, or rescaled by the share `size`."""

    case: str
    fault: str
    size: float
    failed: Rate
    passed: Rate


@dataclass(frozen=True, kw_only=True)
class Calibration(Shown):
    """`stage_level` is the level at which `validate` tests each stage on these cases."""

    format_version: int = FORMAT_VERSION
    cases: tuple[str, ...]
    stage_level: float
    false_alarms: tuple[FalseAlarms, ...]
    detection: tuple[Detection, ...]
    settings: RunSettings
    versions: dict[str, str]

    _report = "calibration"
