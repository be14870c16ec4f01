"""What is known of the right answer: one type, which every source of references fills in."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from difflib import get_close_matches
from math import isfinite
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal, Protocol, get_args

import numpy as np

from bayestwin.analytic import Posterior
from bayestwin.errors import InputError, describe_error

if TYPE_CHECKING:
    from bayestwin.density.interface import Density
    from bayestwin.engines.base import Engine
    from bayestwin.results.records import Blame
    from bayestwin.results.twin import Origin
    from bayestwin.validation.case import Case, Prediction
    from bayestwin.validation.references.estimates import Draws, Summary

Part = Literal[
    "log_evidence",
    "marginals",
    "logpdf",
    "normal_scores",
    "conditional_scores",
    "sample",
    "draws",
    "summaries",
    "predictive",
]
type Scores = Callable[[Mapping[str, Any]], Mapping[str, Any]]

_ERRORS = ("log_evidence_error", "log_evidence_se", "cdf_error")
_NEED_MARGINALS = ("logpdf", "normal_scores", "sample")
# What is read from another object. Its `draws` or `predictive` may mean something else.
_MEMBERS = (
    *("log_evidence", "marginals", "conditional_scores", "redundant"),
    *("description", "scope", "math", "effective_size", *_NEED_MARGINALS, *_ERRORS),
)
_FORM = "as in bayestwin.Reference(log_evidence=-4.2, marginals={'mu': scipy.stats.norm(0, 1)})"
# An argument that is left out, or None, becomes the empty value of its type.
_LEFT_OUT: Any = None
_EMPTY: dict[str, Any] = {"marginals": {}, "summaries": {}, "redundant": (), "math": ()}
_EMPTY |= {"constants": {}, "dims": {}, "description": "Your own reference", "scope": ""}
_EMPTY |= dict.fromkeys(_ERRORS, 0.0)


class Declined(Exception):
    """A source has no reference for this model. The message is the reason."""


class Rerun(Protocol):
    """Makes `parts` of a reference afresh at each stage, so that they can confirm a rejection."""

    @property
    def parts(self) -> frozenset[Part]: ...

    @property
    def parameters(self) -> tuple[str, ...]: ...

    def against(self, engine: Engine | None, case: Case) -> Callable[[int, int], Reference]:
        """A function from the stage and a seed to the reference for `engine`."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Reference:
    """The right answer, or any part of it. Each part enables the checks that need it.

    Any other object with these members serves too. The functions take `values`, which maps each
    variable to an array with leading batch axes, and a vector's entries on the last axis.

    Parameters
    ----------
    log_evidence : float, optional
        log p(D).
    marginals : mapping, optional
        For each parameter, such as ``lam`` or ``theta[x]``, a distribution with a ``cdf``, such as
        a frozen one from SciPy. A discrete one has a ``pmf`` too.
    logpdf : callable, optional
        ``logpdf(values)`` is log p(θ | D). It enables the identity check.
    normal_scores : callable, optional
        ``normal_scores(values)`` gives, by name, arrays that are independent N(0, 1) under the
        posterior. It enables the test of dependence.
    conditional_scores : callable, optional
        The same for one block of parameters given all the others. It needs no marginals.
    redundant : tuple of str, optional
        Parameters that the others determine, such as the last entry of a simplex.
    sample : callable, optional
        ``sample(draws, *, chains, seed)`` gives independent draws as an ArviZ DataTree.
    log_evidence_error, cdf_error : float, optional
        Bounds on the numerical error of the log evidence, and of a marginal's probabilities.
    score_error : float, optional
        A bound on what that error does to the mean or the sd of a normal score. By default it is
        four times `cdf_error`.
    log_evidence_se : float, optional
        The Monte Carlo standard error of the log evidence.
    effective_size : float, optional
        For marginals and normal scores that are tables from random draws: how many independent
        draws they are worth. Their error then counts in every test, and against a pass.
    description, scope : str, optional
        For the report: what the reference is, and what a pass against it shows.
    math : tuple of str, optional
        The model as lines of LaTeX.

    Other Parameters
    ----------------
    draws, summaries, rerun
        Monte Carlo estimates of the posterior, with their errors. `validate` fills these in from
        stored results or from other engines.
    predictive : Prediction, optional
        The model on new inputs with its exact predictive, where the case gives none.
    entries : tuple of str, optional
        Every entry of the reference's variables, if some are constant and have no marginal.
    constants : mapping, optional
        The one value of each such entry. Draws that hold another fail.
    dims : mapping, optional
        The names of each variable's axes. Draws that have these axes are put in their order.
    density : Density, optional
        The model. The Deterministics of each draw must be those that it gives.
    deterministics : tuple of str, optional
        Variables that are functions of the others. Draws that lack them are judged without them.
    free_parameters : tuple of str, optional
        Those of the reference's model. Draws do not pass while one of them is unjudged.
    scores_effective_size : float, optional
        As `effective_size`, for the normal scores alone.
    origin : optional
        What a derived twin remembers of its model and data. Another model does not pass.
    blame : str, optional
        Where a failure lies when no identity check can tell. It is ``"engine"`` for a reference
        that is computed from the model's own density.

    Examples
    --------
    >>> import bayestwin as bt
    >>> from scipy import stats
    >>> bt.Reference(log_evidence=-4.2, marginals={"mu": stats.norm(0.8, 0.4)})
    Reference(log_evidence, marginals)
    """

    log_evidence: float | None = None
    marginals: Mapping[str, Any] = _LEFT_OUT
    logpdf: Callable[[Mapping[str, Any]], Any] | None = None
    normal_scores: Scores | None = None
    conditional_scores: Scores | None = None
    redundant: tuple[str, ...] = _LEFT_OUT
    sample: Callable[..., Any] | None = None
    log_evidence_error: float = _LEFT_OUT
    log_evidence_se: float = _LEFT_OUT
    cdf_error: float = _LEFT_OUT
    effective_size: float | None = None
    description: str = _LEFT_OUT
    scope: str = _LEFT_OUT
    math: tuple[str, ...] = _LEFT_OUT
    draws: Draws | None = None
    summaries: Mapping[str, Summary] = _LEFT_OUT
    rerun: Rerun | None = None
    predictive: Prediction | None = None
    entries: tuple[str, ...] = ()
    constants: Mapping[str, float] = _LEFT_OUT
    dims: Mapping[str, tuple[str, ...]] = _LEFT_OUT
    density: Density | None = None
    deterministics: tuple[str, ...] = ()
    free_parameters: tuple[str, ...] = ()
    scores_effective_size: float | None = None
    origin: Origin | None = None
    blame: Blame | None = None
    score_error: float | None = None

    def __post_init__(self) -> None:
        for name, empty in _EMPTY.items():
            if getattr(self, name) is None:
                object.__setattr__(self, name, empty)
        _check(self)

    @property
    def parts(self) -> frozenset[Part]:
        """The parts that it has, or that its `rerun` makes."""
        own = {p for p in get_args(Part) if (v := getattr(self, p)) is not None and v != {}}
        return frozenset(own).union(self.rerun.parts if self.rerun else ())

    @property
    def parameters(self) -> tuple[str, ...]:
        """The parameters whose marginal distributions it knows or estimates."""
        estimate = self.draws or self.rerun
        return tuple(self.marginals or self.summaries or (estimate.parameters if estimate else ()))

    @property
    def is_exact(self) -> bool:
        """Whether it has marginal distributions that rest on no random draws."""
        return bool(self.marginals) and not self.effective_size

    @property
    def weighted_size(self) -> float | None:
        """The effective size of a weighted twin. Other references have none."""
        return None

    def cdf_error_of(self, name: str) -> float:
        """The bound on the error of one entry's CDF, which is at most `cdf_error`."""
        return self.cdf_error

    def without(self, variables: Collection[str]) -> Reference:
        """The same reference without these variables. Joint parts need all its parameters."""

        def kept(names: Iterable[str]) -> tuple[str, ...]:
            return tuple(name for name in names if name.partition("[")[0] not in variables)

        changes: dict[str, Any] = {
            part: {name: getattr(self, part)[name] for name in kept(getattr(self, part))}
            for part in ("marginals", "constants", "summaries")
        }
        lost = {name.partition("[")[0] for name in self.parameters}.intersection(variables)
        if not lost <= set(self.deterministics):
            changes |= dict.fromkeys(("logpdf", "normal_scores", "density"))
        if self.draws:
            changes["draws"] = self.draws.only(kept(self.draws.parameters))
        if scores := self.conditional_scores:
            changes["conditional_scores"] = lambda values: {
                name: z for name, z in scores(values).items() if kept([name])
            }
        return replace(self, entries=kept(self.entries), **changes)

    def __repr__(self) -> str:
        return f"Reference({', '.join(f.name for f in fields(self) if f.name in self.parts)})"


def as_reference(given: Any) -> Reference:
    """From any object with the members of a `Reference`, such as an exact posterior."""
    if isinstance(given, Reference):
        return given
    members = _members(given)
    if all(members.get(p) is None for p in ("marginals", "log_evidence", "conditional_scores")):
        if hasattr(given, "fit"):
            raise InputError("the reference is a prior; give the posterior that its fit returns")
        raise _empty(type(given).__name__)
    if isinstance(given, Posterior):
        members.setdefault("description", "A closed form")
    return Reference(**members)


def _members(given: Any) -> dict[str, Any]:
    own, members = dir(given), {}
    others = [name for name in own if name not in _MEMBERS and not name.startswith("_")]
    for name in _MEMBERS:
        try:
            members[name] = getattr(given, name)
        except Exception as error:
            # A property with a bug must not look like a member that was left out.
            if name in own or not isinstance(error, AttributeError):
                raise InputError(f"the reference's {name}: {describe_error(error)}") from error
    for name in {"log_evidence", "marginals", "logpdf", "normal_scores"} - members.keys():
        if near := get_close_matches(name, others, n=1, cutoff=0.9):
            raise InputError(f"the reference has {near[0]}; did you mean {name}?")
    return members


def _check(reference: Reference) -> None:
    """Refuse a reference that would leave a check out in silence."""
    if (value := reference.log_evidence) is not None and not _is_number(value):
        raise InputError(f"the reference's log_evidence must be a finite number, not {value!r}")
    for name in _ERRORS:
        if not _is_number(error := getattr(reference, name)) or error < 0:
            raise InputError(f"the reference's {name} must be at least 0, not {error!r}")
    if (error := reference.score_error) is not None and not (_is_number(error) and error >= 0):
        raise InputError(f"the reference's score_error must be at least 0, not {error!r}")
    for name in ("effective_size", "scores_effective_size"):
        if (size := getattr(reference, name)) is not None and not (_is_number(size) and size >= 10):
            raise InputError(f"the reference's {name} must be at least 10, not {size!r}")
    _check_marginals(reference.marginals)
    if not (parts := reference.parts):
        raise _empty("Reference")
    for name in sorted(parts & {*_NEED_MARGINALS, "conditional_scores"}):
        if not callable(getattr(reference, name)):
            raise InputError(f"the reference's {name} must be a function, or be left out")
        if name in _NEED_MARGINALS and not reference.marginals:
            raise InputError(f"the reference's {name} needs marginals, which name its parameters")


def _empty(kind: str) -> InputError:
    return InputError(
        f"a reference needs the member log_evidence or marginals, {_FORM}; this {kind} has neither"
    )


def _is_number(value: Any) -> bool:
    value = value[()] if isinstance(value, np.ndarray) else value
    return isinstance(value, Real) and isfinite(value)


def _check_marginals(marginals: Any) -> None:
    if not isinstance(marginals, Mapping) or not all(isinstance(name, str) for name in marginals):
        raise InputError(f"the reference's marginals must map names to distributions, {_FORM}")
    x = np.array([[-1e9], [-1.0], [0.5], [2.0], [1e9]])
    for name, marginal in marginals.items():
        try:
            with np.errstate(all="ignore"):
                below = np.asarray(marginal.cdf(x), float)
        except Exception as error:
            raise InputError(
                f"the marginal of {name} needs a cdf that takes an array ({describe_error(error)})"
            ) from error
        if below.shape != x.shape:
            raise InputError(
                f"the marginal of {name} must be of one number; name each entry of a vector, "
                f"as in '{name}[0]'"
            )
        # A cdf may be undefined outside its support.
        defined = below[~np.isnan(below)]
        if (
            not defined.size
            or (np.diff(defined) < -1e-6).any()
            or (abs(defined - 0.5) > 0.501).any()
        ):
            raise InputError(f"the cdf of {name} must rise from 0 to 1, but gives {below.ravel()}")
