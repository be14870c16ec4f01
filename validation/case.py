"""A case: a model, and the right answer to judge it against."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from bayestwin.density.interface import Density
from bayestwin.density.languages import Program, density_of, program_of
from bayestwin.errors import InputError

if TYPE_CHECKING:
    import pymc as pm


@dataclass(frozen=True)
class Prediction:
    """The model built on new inputs, and the exact predictive distribution there.

    Parameters
    ----------
    model : pm.Model or callable
        The case's model on the new inputs, or a function without arguments that builds it. The
        values that it observes are never read.
    reference : Reference
        Its ``marginals`` map each new observation, such as ``y[0]``, to its distribution.

    Examples
    --------
    >>> import bayestwin as bt
    >>> exact = bt.analytic.Gaussian().fit([1.2, 0.4, 2.1])
    >>> prediction = bt.Prediction(lambda: bt.models.Gaussian().build([0.0]), exact.predictive())
    >>> list(prediction.reference.marginals)
    ['y[0]']
    """

    model: pm.Model | Callable[[], pm.Model]
    reference: Any


class _Densities:
    """The density of each model that a case has had. Copies of the case share them."""

    def __init__(self) -> None:
        self.made: list[tuple[object, Density]] = []

    def __reduce__(self) -> tuple[type, tuple[()]]:
        # What is compiled does not travel, so a worker makes its own.
        return _Densities, ()


@dataclass(frozen=True)
class Case:
    """A model, and the right answer to judge it against.

    Parameters
    ----------
    name : str
    model : pm.Model, callable or None
        The model, or a function without arguments that builds it. Without one, only supplied
        results and samplers given as functions can be judged.
    reference : optional
        A `Reference`, an exact posterior, stored draws, or the paths of stored results. Without
        one, `validate` looks for the strongest reference that the model allows.
    title : str, optional
        One line for the report.
    mapping : mapping, optional
        Where the reference's parameters are in the model, as in ``{"lam": "1/sigma**2"}``.
    prediction : Prediction, optional
        It enables the predictive check.
    known : mapping, optional
        For each check that is known not to pass, as ``"ENGINE:KIND"``, the reason. It keeps its
        verdict, and does not count towards the case's. A bare ``"ENGINE"`` covers all the checks
        of that engine, and so can hide a new failure.
    sampler, evidence : sequence, optional
        The engines for a run that names none.
    notes : tuple of str, optional
        Sentences for the report.

    Examples
    --------
    >>> import bayestwin as bt
    >>> exact = bt.analytic.Gaussian().fit([1.2, 0.4, 2.1])
    >>> case = bt.Case("mine", None, exact, known={"supplied:evidence": "a dropped constant"})
    >>> result = bt.validate(case, log_evidence=(exact.log_evidence + 3, 0.1), progress=False)
    >>> result.verdict, result.cases[0].checks[0].verdict
    ('pass', 'fail')
    """

    name: str
    model: Program | Callable[[], Program] | None
    reference: Any = None
    title: str = field(default="", kw_only=True)
    mapping: Mapping[str, str] = field(default_factory=dict, kw_only=True)
    prediction: Prediction | None = field(default=None, kw_only=True)
    known: Mapping[str, str] = field(default_factory=dict, kw_only=True)
    sampler: Sequence[Any] | None = field(default=None, kw_only=True)
    evidence: Sequence[Any] | None = field(default=None, kw_only=True)
    notes: tuple[str, ...] = field(default=(), kw_only=True)
    _densities: _Densities = field(
        default_factory=_Densities, kw_only=True, repr=False, compare=False
    )

    @property
    def density(self) -> Density:
        """The model's density. It is made once in a run, on the data that the model holds then."""
        made = self._densities.made
        if not any(model is self.model for model, _ in made):
            made.append((self.model, density_of(built(self.model, needs_parameters=False))))
        return next(density for model, density in made if model is self.model)

    def for_a_run(self) -> Case:
        """A copy without the density of an earlier run, since when the data may have changed."""
        return replace(self, _densities=_Densities())


def built(model: Any, data: Any = None, *, needs_parameters: bool = True) -> Program:
    """A model without free parameters has an evidence, but nothing to sample."""
    made = program_of(model, data)
    if needs_parameters and not (made.parameters if isinstance(made, Density) else made.free_RVs):
        raise InputError("the model has no parameters")
    return made
