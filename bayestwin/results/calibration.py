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


@dataclass(frozen=True, kw_only=True, repr=False)
class Calibration(Shown):
    """The validator's measured error rates, as `calibrate` returns them.

    Attributes
    ----------
    cases : tuple of str
    stage_level : float
        The level at which `validate` tests each stage on these cases.
    supplied : bool
        Whether each fit was judged once, as supplied draws are.
    false_alarms : tuple
        For each `source` of right draws and each `stage`, how often it `rejected`.
    detection : tuple
        For each `case`, `fault` and `size`, how often the run `failed` and `passed`. Each rate has
        its `count` of `trials`, and a 95% interval from `lower` to `upper`.
    settings, versions, format_version
        As in `Result`.

    Examples
    --------
    >>> import bayestwin as bt
    >>> found = bt.calibrate("sleep-zero-mean", sampler="none", replicates=0, fault_replicates=1)
    >>> found.cases, found.detection[0].failed.trials
    (('sleep-zero-mean',), 1)
    """

    format_version: int = FORMAT_VERSION
    cases: tuple[str, ...]
    stage_level: float
    supplied: bool = False
    false_alarms: tuple[FalseAlarms, ...]
    detection: tuple[Detection, ...]
    settings: RunSettings
    versions: dict[str, str]

    _report = "calibration"
