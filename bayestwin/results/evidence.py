"""Estimated evidences, and comparisons of models by them."""

from dataclasses import dataclass
from typing import Literal, Self, cast

from bayestwin.results.records import FORMAT_VERSION
from bayestwin.results.shown import Shown


class _ShownEvidence(Shown):
    _report = "evidence"


type Method = Literal["derived", "smc"]
type Start = Literal["prior", "reference"]
type ReasonCode = Literal[
    "runs_disagree",
    "large_error",
    "precision_not_reached",
    "reference_not_converged",
    "modes_not_exhausted",
    "missed_mode",
    "rough_density",
    "particles_not_settled",
    "heavy_weights",
    "prior_underflow",
    "prior_not_normalised",
    "custom_prior",
    "automatic_priors",
    "check_failed",
    "check_disagrees",
    "check_large_error",
    "check_heavy_weights",
    "chains_not_mixed",
    "divergences",
    "draws_do_not_match",
]


@dataclass(frozen=True)
class Reason:
    """One reason not to rely on an estimate: a `code` that scripts can test, and its `figures`."""

    code: ReasonCode
    figures: dict[str, float | str]

    @classmethod
    def of(cls, code: ReasonCode, **figures: float | str) -> Self:
        # NumPy's scalars would show as such in a repr.
        plain = {name: v if isinstance(v, str | int) else float(v) for name, v in figures.items()}
        return cls(code, plain)


@dataclass(frozen=True, kw_only=True, repr=False)
class BridgeEstimate(_ShownEvidence):
    """log p(D) ± `se` from chains alone, which cannot see a mode that they all missed.

    Attributes
    ----------
    log_evidence, se : float
    warnings : tuple of str
        Why not to rely on the estimate. There are none if nothing speaks against it.
    reasons : tuple of Reason
        The same, each as a `code` with its `figures`.
    notes : tuple of str
        How the model was read.
    modes : int
        The number of sets of chains that never meet.
    pareto_k : float or None
        The shape of the weights' tail. None if no weight is large enough to matter.
    rhat : float
    diverging : float
        The share of the draws that diverged.

    Examples
    --------
    >>> import bayestwin as bt
    >>> y = [1.2, 2.4, 1.3, 1.3, 0.0]
    >>> fit = bt.analytic.Gaussian().fit(y).sample(1000, seed=1)
    >>> bt.bridge(bt.models.Gaussian().build(y), fit).modes
    1
    """

    log_evidence: float
    se: float
    warnings: tuple[str, ...]
    reasons: tuple[Reason, ...] = ()
    notes: tuple[str, ...] = ()
    modes: int
    pareto_k: float | None
    rhat: float
    diverging: float


@dataclass(frozen=True, kw_only=True)
class ModelEvidence:
    """log p(D) ± `se` of one model, and whether to rely on it.

    Attributes
    ----------
    name : str
    method : {"derived", "smc"}
    start : {"prior", "reference"} or None
        Where SMC started: at the prior, or at a reference fitted to the posterior.
    log_evidence : float or None
        None under an improper prior, where only `log_bayes_factor` has a meaning.
    se : float
    reliable : bool
        Whether there are no `reasons` against the estimate.
    warnings : tuple of str
        A sentence for each reason.
    reasons : tuple of Reason
        Each has a `code` and its `figures`.
    notes : tuple of str
        How the model was read.
    log_bayes_factor, log_bayes_factor_se : float or None
        In a comparison, against the best model.
    probability, probability_se : float or None
        In a comparison, P(model | D).
    parameters, particles : int
    runs : tuple of float
        The estimate of each SMC run.
    pareto_k : float or None
        The shape of the weights' tail. None if no weight is large enough to matter.
    effective_size : float or None
        Of the weights, if the estimate is derived and rests on any.
    bridge : BridgeEstimate or None
        The estimate from separate chains that checked SMC.

    Examples
    --------
    >>> import pymc as pm
    >>> import bayestwin as bt
    >>> with pm.Model() as model:
    ...     y = pm.Normal("y", pm.Normal("m", 0, 1), 0.5, observed=2.0)
    >>> (found,) = bt.evidence(model, progress=False).models
    >>> found.method, round(found.log_evidence, 4)
    ('derived', -2.6305)
    """

    name: str
    method: Method = "smc"
    start: Start | None = None
    log_evidence: float | None
    se: float
    reliable: bool
    warnings: tuple[str, ...]
    reasons: tuple[Reason, ...] = ()
    notes: tuple[str, ...]
    log_bayes_factor: float | None = None
    log_bayes_factor_se: float | None = None
    probability: float | None = None
    probability_se: float | None = None
    parameters: int
    particles: int
    runs: tuple[float, ...]
    pareto_k: float | None
    effective_size: float | None = None
    bridge: BridgeEstimate | None


@dataclass(frozen=True, kw_only=True, repr=False)
class EvidenceResult(_ShownEvidence):
    """The log evidence of each model, as `evidence` returns it.

    Attributes
    ----------
    models : tuple of ModelEvidence
        In the order given. Each has `log_evidence`, `se`, `reliable`, `warnings` (sentences) and
        `reasons` (the same, as codes with their figures). With several models each also has
        `log_bayes_factor`, against the best one, and `probability`, both with standard errors.
    reliable : bool
        Whether every estimate is reliable.
    log_evidence, se : float
        Those of the only model. With several models these raise `AttributeError`.
    warnings : tuple of str
        Those of all the models.
    notes : tuple of str
        What a reader of the comparison should know.
    seed, format_version : int

    Examples
    --------
    >>> import pymc as pm
    >>> import bayestwin as bt
    >>> def coin(p):
    ...     with pm.Model() as model:
    ...         pm.Binomial("heads", 10, p, observed=8)
    ...     return model
    >>> result = bt.evidence({"fair": coin(0.5), "biased": coin(0.75)}, progress=False)
    >>> [(model.name, round(model.probability, 3)) for model in result.models]
    [('fair', 0.135), ('biased', 0.865)]
    """

    format_version: int = FORMAT_VERSION
    reliable: bool
    models: tuple[ModelEvidence, ...]
    notes: tuple[str, ...]
    seed: int

    @property
    def log_evidence(self) -> float:
        # Only a comparison can have an improper prior.
        return cast(float, self._only.log_evidence)

    @property
    def se(self) -> float:
        return self._only.se

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(warning for model in self.models for warning in model.warnings)

    @property
    def _only(self) -> ModelEvidence:
        if len(self.models) > 1:
            raise AttributeError("there are several models; each has its own figures in `models`")
        return self.models[0]
