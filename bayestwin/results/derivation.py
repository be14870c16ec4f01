"""The exact answer for a user's own model. A number that does not exist is None."""

from dataclasses import dataclass, field
from typing import Literal

from bayestwin.results.fit import ParameterSummary
from bayestwin.results.records import FORMAT_VERSION
from bayestwin.results.shown import Shown


@dataclass(frozen=True, kw_only=True)
class Step:
    """One integral or sum over `variables`, which have `dimensions` free elements.

    They fall into `groups` independent parts, each evaluated at `points` points, or at none in a
    closed form. `starts` is the number of points from which the modes were sought. `method` says
    how in a few words, `description` in a sentence, and `formula` in LaTeX. A rule writes the last
    two with placeholders such as $variables, which are filled in from the other fields.
    """

    rule: str
    variables: tuple[str, ...]
    dimensions: int
    groups: int = 1
    points: int = 0
    starts: int = 0
    method: str = ""
    description: str = ""
    formula: str = ""


@dataclass(frozen=True, kw_only=True, repr=False)
class DerivationResult(Shown):
    """p(θ | D) and log p(D) of a model, and the `steps` that gave them.

    Attributes
    ----------
    n : int
        The number of observed values.
    log_evidence, se : float or None
        log p(D) and its numerical standard error. None if the prior is improper.
    posterior : dict
        The `mean`, `sd`, `lower` and `upper` of each element of each parameter and Deterministic.
    errors : dict
        The numerical standard error of each of those figures. An end at an atom has none.
    replicates : int
        The number of independent replicates that measured the errors.
    prob : float
        The probability between `lower` and `upper`.
    mean_error, cdf_error : float
        The largest standard error of a mean, in posterior sds, and a bound on the error of a
        marginal probability.
    proved : bool
        Whether the model's graph proved every step. Otherwise weights correct them.
    effective_size : float or None
        That of those weights.
    shapes : dict
        Of each of the model's variables.
    free_parameters, left_out : tuple of str
        The variables that are not Deterministics, and those that `posterior` lacks.
    steps : tuple
        The integrals and sums from the innermost to the outermost, each with its `rule`,
        `variables`, `description` and `formula`.
    notes : tuple of str
        What a reader of the evidence should know, such as why there is none.
    name, kind, format_version
        The model's file if it had one, the word "derive", and the version of the stored format.

    Examples
    --------
    >>> import pymc as pm
    >>> import bayestwin as bt
    >>> with pm.Model() as model:
    ...     y = pm.Normal("y", pm.Normal("mu"), observed=[1.0, 2.0, 5.0])
    >>> round(bt.derive(model).result.posterior["mu"].mean, 6)
    2.0
    """

    _report = "derivation"

    format_version: int = FORMAT_VERSION
    kind: Literal["derive"] = "derive"
    name: str = ""
    n: int
    log_evidence: float | None
    se: float | None
    prob: float
    posterior: dict[str, ParameterSummary]
    errors: dict[str, ParameterSummary] = field(default_factory=dict)
    replicates: int = 0
    mean_error: float
    cdf_error: float
    proved: bool = True
    effective_size: float | None = None
    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    free_parameters: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    steps: tuple[Step, ...]
    notes: tuple[str, ...] = ()

    @property
    def is_weighted(self) -> bool:
        """Whether the answer rests on weights, and so is not called exact."""
        return self.effective_size is not None


@dataclass(frozen=True, kw_only=True, repr=False)
class NoDerivation(Shown):
    """Why the model has no exact twin."""

    _report = "derivation"

    format_version: int = FORMAT_VERSION
    kind: Literal["derive"] = "derive"
    name: str = ""
    reason: str
