"""What a run found. Reports are drawn from these records alone.

Every number is finite: one that does not exist is None.
"""

from dataclasses import dataclass, field
from typing import Literal

from bayestwin.results.shown import Shown
from bayestwin.results.verdict import Verdict

# It rises, with a migration, when an older release would misread a stored result.
FORMAT_VERSION = 1
# What a record names as its reference where none could be had.
NO_REFERENCE = "None"
# The engine of draws or an evidence that the user brought.
SUPPLIED = "supplied"

Floats = tuple[float, ...]
CheckKind = Literal["identity", "diagnostics", "posterior", "predictive", "evidence", "sbc"]
Blame = Literal["engine", "model-or-reference", "evidence-constant", "predictive", "unknown"]


@dataclass(frozen=True, kw_only=True)
class DensityPlot:
    """A histogram of draws under the reference's density, which is empty if it has none."""

    edges: Floats
    heights: Floats
    x: Floats
    density: Floats


@dataclass(frozen=True, kw_only=True)
class EcdfPlot:
    """ECDF minus the uniform CDF at `probability`, inside a simultaneous band of `coverage`."""

    probability: Floats
    difference: Floats
    lower: Floats
    upper: Floats
    coverage: float


@dataclass(frozen=True, kw_only=True)
class ParameterResult:
    """How far the draws of one quantity are from the reference.

    `mean_error` is in posterior sds and `scale_error` is relative (−0.05: 5% too narrow). Each
    `_se` is a standard error. `lower` and `upper` are the ends of the central 95% interval, and
    `tail_error` is the error of the end that is farther off, in sds. Under heavy tails a pass
    bounds `width_error`, that of the central 68% interval, in place of the sd's. Only the worst few
    elements of each variable carry plots.
    """

    name: str
    mean_error: float
    mean_error_se: float
    scale_error: float
    scale_error_se: float
    ess: float
    mean: float | None = None
    sd: float | None = None
    reference_mean: float | None = None
    reference_sd: float | None = None
    lower: float | None = None
    upper: float | None = None
    reference_lower: float | None = None
    reference_upper: float | None = None
    tail_error: float | None = None
    width_error: float | None = None
    flagged: bool = False
    # SBC: what the shape of the ranks says, such as "too narrow".
    reading: str = ""
    density: DensityPlot | None = None
    ecdf: EcdfPlot | None = None


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One test of fresh draws: `runs` chains or independent runs of `draws` each."""

    seed: int | None
    runs: int
    draws: int
    level: float
    rejected: bool


@dataclass(frozen=True, kw_only=True)
class Check:
    """One check of one engine on one case.

    A field that does not belong to the check's kind is None or empty.

    Attributes
    ----------
    kind : str
        "identity", "diagnostics", "posterior", "predictive", "evidence" or "sbc".
    engine : str or None
        The identity has none.
    verdict, message : str
        "pass", "fail", "inconclusive" or "error", and what was found.
    blame : str or None
        Where a failure lies: "engine", "model-or-reference", "evidence-constant", "predictive" or
        "unknown".
    known : str or None
        The case's reason why this check is expected not to pass. Such a check keeps its true
        verdict, and leaves the verdicts of the case and the run alone.
    stages : tuple
        The `seed`, `runs`, `draws` and `level` of each stage, and whether it `rejected`.
    draws_file : str or None
        The engine's last draws as netCDF, by their path from the folder of the results.
    gap, allowed_gap : float
        Identity: the largest gap in nats, and what rounding allows at that point.
    rhat, ess, ess_per_draw, ess_per_second, divergences
        Diagnostics: those of the worst parameter, and the number of divergent draws.
    mean_bound, scale_bound : float
        The largest errors in a mean and in a scale that are not ruled out.
    parameters : tuple
        Each parameter's `mean_error`, in posterior sds, and relative `scale_error`.
    scores_only : tuple of str
        The parameters whose scale is bounded in normal scores, and not in their own units.
    unjudged : tuple of str
        The free parameters that the reference does not cover. With any, there is no pass.
    conditional : bool
        Whether only one block of parameters was judged, given the others. The bounds are then
        those of its conditional scores, and say nothing of any marginal.
    passing_tolerance : float
        If only more draws are wanted, the tolerance at which these would pass.
    fits, failed_fits, unmixed_fits, divergent_fits : int
        SBC: all fits, and those that gave no ranks, mixed poorly or diverged.
    estimate, se, interval, runs
        Evidence, in nats: the pooled estimate, its error, its 95% interval, and each run's own.
    reference, reference_se, evidence_bound : float
        The right log evidence with its error, and the largest error that is not ruled out.

    Examples
    --------
    >>> import bayestwin as bt
    >>> reference = bt.Reference(log_evidence=-3.0)
    >>> result = bt.validate(reference=reference, log_evidence=(-3.01, 0.02))
    >>> check = result.cases[0].checks[0]
    >>> check.kind, check.verdict, check.estimate
    ('evidence', 'pass', -3.01)
    """

    kind: CheckKind
    engine: str | None
    verdict: Verdict
    message: str
    blame: Blame | None = None
    known: str | None = None
    stages: tuple[Stage, ...] = ()
    draws_file: str | None = None
    gap: float | None = None
    allowed_gap: float | None = None
    rhat: float | None = None
    ess: float | None = None
    ess_per_draw: float | None = None
    ess_per_second: float | None = None
    divergences: int | None = None
    mean_bound: float | None = None
    scale_bound: float | None = None
    parameters: tuple[ParameterResult, ...] = field(default=(), repr=False)
    scores_only: tuple[str, ...] = ()
    unjudged: tuple[str, ...] = ()
    conditional: bool = False
    passing_tolerance: float | None = None
    fits: int | None = None
    failed_fits: int | None = None
    unmixed_fits: int | None = None
    divergent_fits: int | None = None
    estimate: float | None = None
    se: float | None = None
    reference: float | None = None
    reference_se: float | None = None
    interval: tuple[float, float] | None = None
    runs: Floats = ()
    evidence_bound: float | None = None


@dataclass(frozen=True, kw_only=True)
class CaseResult:
    """The checks of one case.

    Attributes
    ----------
    name, title, verdict : str
    checks : tuple of Check
    math : tuple of str
        The model as lines of LaTeX.
    reference, scope : str
        What it was judged against, and what a pass then does and does not show.
    exact : bool
        Whether the reference has marginal distributions, and not another run's estimates.
    effective_size : float or None
        That of the weights, if the reference is a weighted twin.
    notes : tuple of str
        What was left out, and why.
    data_hash : str
        The SHA-256 of the model's data.

    Examples
    --------
    >>> import bayestwin as bt
    >>> reference = bt.Reference(log_evidence=-3.0)
    >>> result = bt.validate(reference=reference, log_evidence=(-3.01, 0.02))
    >>> [(case.verdict, len(case.checks)) for case in result.cases]
    [('pass', 1)]
    """

    name: str
    verdict: Verdict
    checks: tuple[Check, ...]
    title: str = ""
    math: tuple[str, ...] = ()
    reference: str = ""
    scope: str = ""
    exact: bool = False
    effective_size: float | None = None
    notes: tuple[str, ...] = ()
    data_hash: str = ""


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """The settings as used. `false_alarm` is the budget for the whole run.

    `samples` and `max_samples` are draws per chain; `tune` is None for each engine's default.
    """

    seed: int
    false_alarm: float
    tolerance: float | None = None
    evidence_tolerance: float | None = None
    samplers: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    chains: int | None = None
    samples: int | None = None
    max_samples: int | None = None
    tune: int | None = None
    particles: int | None = None
    runs: int | None = None
    max_runs: int | None = None
    sampler_options: dict[str, str] = field(default_factory=dict)
    fits: int | None = None
    var_names: tuple[str, ...] | None = None


@dataclass(frozen=True, kw_only=True, repr=False)
class Result(Shown):
    """A whole run of `validate` or `sbc`.

    Attributes
    ----------
    verdict : str
        The worst of the cases' verdicts: "pass", "inconclusive", "error" or "fail".
    cases : tuple of CaseResult
    settings : RunSettings
        The settings as used, with the `seed` and the run's `false_alarm` budget.
    versions : dict
        Of Python and the libraries.
    command : str or None
        The command that repeats the run, if one can.
    created, seconds, format_version
        When the run ended, how long it took, and the version of the stored format.

    Examples
    --------
    >>> import bayestwin as bt
    >>> reference = bt.Reference(log_evidence=-3.0)
    >>> result = bt.validate(reference=reference, log_evidence=(-3.01, 0.02))
    >>> result.verdict, result.settings.seed
    ('pass', 0)
    """

    format_version: int = FORMAT_VERSION
    verdict: Verdict
    cases: tuple[CaseResult, ...]
    settings: RunSettings
    versions: dict[str, str]
    command: str | None = None
    created: str = ""
    seconds: float = 0.0

    _report = "validation"
