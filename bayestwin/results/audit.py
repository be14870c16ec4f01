"""What an audit found. A number that does not exist is None."""

from dataclasses import dataclass, field
from typing import Literal

from bayestwin.results.derivation import DerivationResult
from bayestwin.results.evidence import EvidenceResult
from bayestwin.results.records import FORMAT_VERSION, Floats, Result
from bayestwin.results.shown import Shown
from bayestwin.results.verdict import Verdict

type SectionName = Literal[
    "model",
    "prior_predictive",
    "computation",
    "posterior",
    "fit",
    "sensitivity",
    "comparison",
    "reproduce",
    "checklist",
]
type Role = Literal["parameter", "deterministic", "observed", "potential", "input"]
type Diagnosis = Literal["none", "conflict", "weak_likelihood"]

# The reason why a point hypothesis has no posterior, which is no shortcoming of its audit.
NO_PARAMETERS = "the model has no parameters"


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One section's result in a sentence. `made` is false if the section could not be made.

    A `caveat` is something that a reader should know, and that is short of a concern.
    """

    section: SectionName
    concern: bool
    message: str
    model: str | None = None
    made: bool = True
    caveat: bool = False


@dataclass(frozen=True, kw_only=True)
class Variable:
    """`definition` is its distribution or formula, and `parents` the variables that it uses.

    With an `index`, such as ("i",), the definition is that of one element. `dims` names the axes.
    """

    name: str
    role: Role
    shape: tuple[int, ...] = ()
    definition: str = ""
    parents: tuple[str, ...] = ()
    index: tuple[str, ...] = ()
    dims: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class DataSummary:
    """Of the finite values of one array. A category has the count of each of its `levels`."""

    name: str
    observed: bool
    shape: tuple[int, ...]
    distinct: int
    mean: float | None = None
    sd: float | None = None
    minimum: float | None = None
    maximum: float | None = None
    levels: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Description:
    """The model's variables, each after its parents, its data, and its source if that is known.

    The `statement` of a Bambi model is its formula, family and link.
    """

    variables: tuple[Variable, ...]
    data: tuple[DataSummary, ...]
    source: str = ""
    statement: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Statistic:
    """A statistic of the data, beside its central 95% interval in simulated data."""

    name: str
    observed: float | None
    lower: float | None
    upper: float | None
    p_value: float
    flagged: bool = False


@dataclass(frozen=True, kw_only=True)
class PredictiveCheck:
    """One observed variable beside `simulated` data sets; `failed` more could not be simulated.

    At each of `probabilities`, `observed` is the data's quantile, and `lower`, `median` and
    `upper` are the 5%, 50% and 95% points of that quantile in simulated data. A statistic is
    flagged if its p-value is at most `level`.

    Of the priors, `reach` is the 5% point of the simulated minimum and the 95% point of the
    maximum, and `width` is that range over the data's. For yes-or-no data, `at_limits` is the share
    of prior probabilities within 0.1% of 0 or 1. For counts with two bounds, it is the share of
    simulated values at a bound, and `data_at_limits` is that of the data. The priors are `wide` if
    `width` or `at_limits` is large.
    """

    variable: str
    simulated: int
    failed: int
    level: float
    statistics: tuple[Statistic, ...]
    probabilities: Floats
    observed: Floats
    lower: Floats
    median: Floats
    upper: Floats
    reach: tuple[float, float] | None = None
    width: float | None = None
    at_limits: float | None = None
    data_at_limits: float | None = None
    wide: bool = False


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """Each `_error` is a standard error; `interval_error` is the larger of the `end_errors`."""

    name: str
    mean: float | None
    sd: float | None
    lower: float | None
    upper: float | None
    mean_error: float | None
    sd_error: float | None
    interval_error: float | None
    rhat: float | None = None
    ess: float | None = None
    end_errors: tuple[float | None, float | None] | None = None


@dataclass(frozen=True, kw_only=True)
class Histogram:
    """The `heights` of the draws' density, and of the `twin`'s in the same bins."""

    name: str
    edges: Floats
    heights: Floats
    twin: Floats = ()


@dataclass(frozen=True, kw_only=True)
class PosteriorSummary:
    """The `estimates` of a fit of `draws` draws in all, and the `twin`'s for the same elements.

    `not_shown` names the variables that were not chosen, which have `left_out` elements. In an
    older stored audit the estimates may be the twin's own, and are then `exact`.
    """

    exact: bool
    draws: int
    prob: float
    estimates: tuple[Estimate, ...]
    histograms: tuple[Histogram, ...]
    left_out: int = 0
    not_shown: tuple[str, ...] = ()
    chains: int | None = None
    twin: tuple[Estimate, ...] = ()


@dataclass(frozen=True, kw_only=True)
class LeaveOneOut:
    """PSIS-LOO of one observed variable, from `draws` draws.

    `unreliable` names the worst of the `above_threshold` observations whose Pareto k exceeds
    `threshold`. `pit_ecdf` is the ECDF of the LOO-PIT values minus the uniform CDF, on an even
    grid from 0 to 1. It is `flagged` if it leaves ± `pit_bound` anywhere.
    """

    variable: str
    observations: int
    draws: int
    elpd: float | None
    se: float | None
    effective_parameters: float | None
    threshold: float
    above_threshold: int
    unreliable: tuple[str, ...]
    pit_ecdf: Floats = ()
    pit_bound: float | None = None
    flagged: bool = False


@dataclass(frozen=True, kw_only=True)
class LooDifference:
    """A model's elpd over all its data, and its `difference` from the largest, each with its se.

    `above_threshold` counts the observations whose Pareto k is too high.
    """

    model: str
    elpd: float
    se: float
    difference: float
    difference_se: float
    above_threshold: int = 0


@dataclass(frozen=True, kw_only=True)
class PowerScaled:
    """How far one quantity moves as the prior, or the likelihood, is raised to a power.

    `prior`, `likelihood` and `diagnosis` are ArviZ's. When the prior's power doubles, the quantity
    moves by `shift` posterior sds and its sd changes by the share `rescaling`, to first order and
    in normal scores. It is `material` if it has a diagnosis and either of these is large. It is
    `surprising` if the shift is also larger than data from the model itself would give.
    """

    name: str
    prior: float
    likelihood: float
    diagnosis: Diagnosis
    shift: float
    rescaling: float
    material: bool
    surprising: bool = False


@dataclass(frozen=True, kw_only=True)
class PowerScaling:
    """The `priors` that were scaled, and the `quantities` with the most sensitive first.

    The other priors are `unscaled`. `at_bound` names the elements that a flat prior cuts off.
    """

    priors: tuple[str, ...]
    threshold: float
    material_shift: float
    material_rescaling: float
    quantities: tuple[PowerScaled, ...]
    left_out: int = 0
    unscaled: tuple[str, ...] = ()
    at_bound: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Turn:
    """Where a curve crosses the Bayes factor `factor`."""

    at: float
    factor: float


@dataclass(frozen=True, kw_only=True)
class Curve:
    """The log Bayes factor of `model` against another, as `name` takes each of `values`.

    If `against` is None, the other is the same model as written. With the method "refitted",
    `name` is an argument or a data container. With "reweighted" it is a parameter, and a value is
    the factor by which its prior is widened. `as_written` is the value that the model has.
    """

    name: str
    method: Literal["refitted", "reweighted"]
    model: str
    against: str | None
    as_written: float | None
    values: Floats
    log_bayes_factor: Floats
    se: Floats
    turns: tuple[Turn, ...]
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class PriorOdds:
    """P(model | D) for each of `AuditResult.prior_probabilities` of that model.

    The rest of the prior is shared evenly. The posterior probability is 95% at the prior
    probability `needed`.
    """

    model: str
    posterior: Floats
    needed: float


@dataclass(frozen=True, kw_only=True)
class MeanProbability:
    """A model's mean posterior probability over data simulated from all the models."""

    model: str
    prior: float
    mean: float
    se: float
    chosen_when_true: float
    flagged: bool


@dataclass(frozen=True, kw_only=True)
class ComparisonCalibration:
    """`simulations` data sets from each model. `unreliable` of all had an unreliable evidence."""

    simulations: int
    unreliable: int
    level: float
    models: tuple[MeanProbability, ...]


@dataclass(frozen=True, kw_only=True)
class ModelAudit:
    """One model's parts. One that is missing has its reason in `not_made`, under its own name.

    `sampler` made the fit, or is "supplied", and then `software` is what the fit says made it.
    `other_data` names the observed variables of which the fit has kept other values than the
    model's. If `twin_drawn`, the fit would not do for the checks of the model and its priors, and
    these used draws from the twin.
    """

    name: str
    data_hash: str = ""
    description: Description | None = None
    derivation: DerivationResult | None = None
    prior_predictive: tuple[PredictiveCheck, ...] = ()
    validation: Result | None = None
    sbc: Result | None = None
    posterior: PosteriorSummary | None = None
    posterior_predictive: tuple[PredictiveCheck, ...] = ()
    loo: tuple[LeaveOneOut, ...] = ()
    power_scaling: PowerScaling | None = None
    sampler: str = ""
    software: str = ""
    other_data: tuple[str, ...] = ()
    twin_drawn: bool = False
    not_made: dict[str, str] = field(default_factory=dict)

    @property
    def is_point(self) -> bool:
        """Whether the model has no parameters."""
        return self.not_made.get("validation") == NO_PARAMETERS

    @property
    def is_confirmed(self) -> bool:
        """Whether the fit passed in full. A stored audit may hold a pass on one block alone."""
        if not self.validation or self.validation.verdict != "pass" or self.other_data:
            return False
        return not any(check.conditional for check in self.validation.cases[0].checks)

    @property
    def conflicts_with_priors(self) -> bool:
        return any(each.flagged for check in self.prior_predictive for each in check.statistics)


@dataclass(frozen=True, kw_only=True, repr=False)
class AuditResult(Shown):
    """A methods report, as `audit` returns it.

    Attributes
    ----------
    verdict : str
        On the computation alone: "pass", "fail", "inconclusive" or "error".
    findings : tuple
        Each has a `section`, a `message`, the `model` that it is about, and whether it is a
        `concern`. A model that is computed rightly and fits badly passes, with a concern.
    models : tuple
        Each model's `description`, `derivation`, `prior_predictive`, `validation`, `sbc`,
        `posterior`, `posterior_predictive`, `loo` and `power_scaling`.
    evidence : EvidenceResult or None
        The evidence of each model, and their Bayes factors.
    loo : tuple
        For several models, each one's `elpd` and its `difference` from the best, with their errors.
    curves : tuple
        Log Bayes factors as a prior changes, each with its `values` and `turns`.
    prior_probabilities, prior_odds : tuple
        Each model's posterior probability over a range of prior probabilities.
    calibration : ComparisonCalibration or None
        The posterior probabilities, checked on simulated data.
    not_made : dict
        The reason for each of the last five that is missing.
    false_alarm : float
        At most this often, each predictive section raises a concern about a right model.
    seed, versions, command, created, seconds, format_version
        What is needed to run it again.

    Examples
    --------
    >>> import bayestwin as bt
    >>> bt.AuditResult(verdict="pass", findings=(), models=()).concerns
    ()
    """

    format_version: int = FORMAT_VERSION
    verdict: Verdict
    findings: tuple[Finding, ...]
    models: tuple[ModelAudit, ...]
    evidence: EvidenceResult | None = None
    loo: tuple[LooDifference, ...] = ()
    curves: tuple[Curve, ...] = ()
    prior_probabilities: Floats = ()
    prior_odds: tuple[PriorOdds, ...] = ()
    calibration: ComparisonCalibration | None = None
    not_made: dict[str, str] = field(default_factory=dict)
    false_alarm: float = 0.01
    seed: int = 0
    versions: dict[str, str] = field(default_factory=dict)
    command: str | None = None
    created: str = ""
    seconds: float = 0.0

    _report = "audit"

    @property
    def concerns(self) -> tuple[Finding, ...]:
        """The findings that are concerns."""
        return tuple(finding for finding in self.findings if finding.concern)
