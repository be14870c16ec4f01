"""The exact answer for a table. Every number is finite: one that does not exist is None."""

from dataclasses import dataclass

from bayestwin.results.records import FORMAT_VERSION
from bayestwin.results.shown import Shown


class _ShownFit(Shown):
    _report = "fit"


@dataclass(frozen=True, kw_only=True)
class ParameterSummary:
    """A parameter's posterior mean, sd and central interval."""

    mean: float | None
    sd: float | None
    lower: float | None
    upper: float | None


@dataclass(frozen=True, kw_only=True)
class PredictionSummary(ParameterSummary):
    """A new observation at `row` of the new inputs, with sd² = parameter_sd² + noise_sd².

    `curve_lower` and `curve_upper` are the central interval without the noise.
    """

    row: int
    parameter_sd: float | None
    noise_sd: float | None
    curve_lower: float | None
    curve_upper: float | None


@dataclass(frozen=True, kw_only=True)
class TypeTwo:
    """The α and σ of the largest evidence, as in `analytic.EvidenceMaximum`."""

    alpha: float
    sigma: float
    effective_parameters: float
    boundary: str | None


@dataclass(frozen=True, kw_only=True, repr=False)
class FitResult(_ShownFit):
    """p(θ | D) and log p(D) for a table D. Made by `fit`.

    Attributes
    ----------
    kind, name : str
        The kind of model, and in a comparison this model's name.
    n : int
        The number of observations used.
    log_evidence, log_evidence_error : float
        log p(D), and its error if it needed quadrature.
    probability, log_probability : float or None
        P(model | D) and its logarithm, in a comparison.
    posterior : dict
        Each parameter's `mean`, `sd`, `lower` and `upper`, in the model's order.
    prob : float
        The probability between `lower` and `upper`.
    type_two : TypeTwo or None
        α and σ, if they were estimated.
    predictions : tuple
        One summary for each row of `predict`.
    notes, warnings : tuple of str
        The rows that were left out; a prior that drives the result, or a possible row of totals.
    format_version : int

    Examples
    --------
    The mean of μ is Σyₙ/(N + γ) = 8/4.

    >>> import pandas as pd
    >>> import bayestwin as bt
    >>> result = bt.fit("gaussian", pd.DataFrame({"y": [1, 5, 2]}), gamma=1)
    >>> result.n, round(result.posterior["mu"].mean, 6)
    (3, 2.0)
    """

    format_version: int = FORMAT_VERSION
    kind: str
    name: str = ""
    n: int
    log_evidence: float
    log_evidence_error: float = 0.0
    probability: float | None = None
    log_probability: float | None = None
    prob: float
    posterior: dict[str, ParameterSummary]
    type_two: TypeTwo | None = None
    predictions: tuple[PredictionSummary, ...] = ()
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Sensitivity:
    """The t-test's answer under another γ."""

    gamma: float
    log_bf10: float
    p_h1: float


@dataclass(frozen=True, kw_only=True, repr=False)
class TTestResult(FitResult):
    """A `FitResult` of H₁, with its Bayes factor against H₀.

    Attributes
    ----------
    log_evidence_h0, log_bf10 : float
        log p(D | H₀), and log p(D | H₁) − log p(D | H₀).
    p_h1, p_h0 : float
        The posterior probabilities of the hypotheses.
    gamma : float
        The prior precision of the effect, relative to that of the noise.
    sensitivity : tuple
        `log_bf10` and `p_h1` under other values of `gamma`.

    Examples
    --------
    >>> import pandas as pd
    >>> import bayestwin as bt
    >>> result = bt.fit("ttest", pd.DataFrame({"y": [1.2, 2.4, 1.3, 1.3, 1.8]}))
    >>> result.log_bf10 > 0, round(result.p_h0 + result.p_h1, 6)
    (True, 1.0)
    """

    log_evidence_h0: float
    log_bf10: float
    p_h1: float
    p_h0: float
    gamma: float
    sensitivity: tuple[Sensitivity, ...]


@dataclass(frozen=True, kw_only=True, repr=False)
class FitComparison(_ShownFit):
    """Several models of the same rows, as `fit` returns them.

    Attributes
    ----------
    models : tuple of FitResult
        In the order given, each with its `probability`.
    predictions : tuple
        Averaged over the models.
    kind, n, prob, notes, warnings, format_version
        As in `FitResult`.

    Examples
    --------
    >>> import pandas as pd
    >>> import bayestwin as bt
    >>> table = pd.DataFrame({"x": [0, 1, 2, 3, 4, 5], "y": [0.1, 2.1, 3.9, 6.2, 7.9, 10.1]})
    >>> result = bt.fit("regression", table, formula=["y ~ x", "y ~ 1"])
    >>> [model.probability > 0.5 for model in result.models]
    [True, False]
    """

    format_version: int = FORMAT_VERSION
    kind: str
    n: int
    prob: float
    models: tuple[FitResult, ...]
    predictions: tuple[PredictionSummary, ...] = ()
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
