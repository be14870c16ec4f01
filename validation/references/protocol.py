"""What a reference is, and the refusal of one that would leave a check out in silence."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from difflib import get_close_matches
from inspect import signature
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np

from bayestwin.errors import InputError, describe_error

_ERRORS = ("log_evidence_error", "log_evidence_se", "cdf_error")
_FUNCTIONS = ("logpdf", "normal_scores", "sample")
_FORM = "as in bayestwin.Reference(log_evidence=-4.2, marginals={'mu': scipy.stats.norm(0, 1)})"


class Reference:
    """The right answer, or any part of it. Any other object with these members serves too.

    `log_evidence` is log p(D). `marginals` maps each parameter, such as `lam` or `theta[x]`, to a
    distribution with a `cdf`, such as a frozen one from SciPy.

    `logpdf(values)` is log p(θ | D), and `normal_scores(values)` gives by name what are independent
    N(0, 1) under it; `values` maps each variable to an array, with a vector's entries last.
    `redundant` names parameters that the others determine. `sample(draws, *, chains, seed)` gives
    independent draws as an ArviZ DataTree.

    `log_evidence_error` and `cdf_error` bound numerical errors, and `log_evidence_se` is a Monte
    Carlo error. `description`, `scope` and `math` (lines of LaTeX) go into the report.
    """

    def __init__(
        self,
        *,
        log_evidence: float | None = None,
        marginals: Mapping[str, Any] | None = None,
        logpdf: Callable[[Mapping[str, Any]], Any] | None = None,
        normal_scores: Callable[[Mapping[str, Any]], Mapping[str, Any]] | None = None,
        redundant: tuple[str, ...] | None = None,
        sample: Callable[..., Any] | None = None,
        log_evidence_error: float | None = None,
        log_evidence_se: float | None = None,
        cdf_error: float | None = None,
        description: str | None = None,
        scope: str | None = None,
        math: tuple[str, ...] | None = None,
    ) -> None:
        vars(self).update({k: v for k, v in locals().items() if v is not None and k != "self"})
        check_reference(self)

    def __repr__(self) -> str:
        return f"Reference({', '.join(vars(self))})"


def check_reference(reference: Any) -> None:
    """Raise `InputError` unless each member that `reference` has is as `Reference` describes it."""
    members = _members(reference)
    if "marginals" not in members and members.get("log_evidence") is None:
        if hasattr(reference, "fit"):
            raise InputError("the reference is a prior; give the posterior that its fit returns")
        raise InputError(
            f"a reference needs the member log_evidence or marginals, {_FORM}; "
            f"this {type(reference).__name__} has neither"
        )
    if (value := members.get("log_evidence")) is not None and not _is_number(value):
        raise InputError(f"the reference's log_evidence must be a finite number, not {value!r}")
    for name in members.keys() & _ERRORS:
        if not _is_number(members[name]) or members[name] < 0:
            raise InputError(f"the reference's {name} must be at least 0, not {members[name]!r}")
    for name in members.keys() & _FUNCTIONS:
        if not callable(members[name]):
            raise InputError(f"the reference's {name} must be a function, or be left out")
        if "marginals" not in members:
            raise InputError(f"the reference's {name} needs marginals, which name its parameters")
    if "marginals" in members:
        _check_marginals(members["marginals"])


def _members(reference: Any) -> dict[str, Any]:
    own, members = dir(reference), {}
    known = list(signature(Reference).parameters)
    others = [name for name in own if name not in known and not name.startswith("_")]
    for name in known:
        try:
            members[name] = getattr(reference, name)
        except Exception as error:
            # To `hasattr`, a property with a bug looks like a member that was left out.
            if name in own or not isinstance(error, AttributeError):
                raise InputError(f"the reference's {name}: {describe_error(error)}") from error
    for name in {"log_evidence", "marginals", "logpdf", "normal_scores"} - members.keys():
        if near := get_close_matches(name, others, n=1, cutoff=0.9):
            raise InputError(f"the reference has {near[0]}; did you mean {name}?")
    return members


def _is_number(value: Any) -> bool:
    value = value[()] if isinstance(value, np.ndarray) else value
    return isinstance(value, Real) and isfinite(value)


def _check_marginals(marginals: Any) -> None:
    if not (isinstance(marginals, Mapping) and marginals) or {*map(type, marginals)} - {
        str,
        np.str_,
    }:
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
