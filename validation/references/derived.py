"""The twin that is derived from a model's own graph, as its reference."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bayestwin.density.interface import Parameter
from bayestwin.density.matching import by_variable
from bayestwin.density.selection import chosen_variables, latent_names
from bayestwin.errors import NotDerivable
from bayestwin.execution.seeds import derive_seed
from bayestwin.validation.case import Case
from bayestwin.validation.references.own_density import dims_of
from bayestwin.validation.references.protocol import Declined, Reference
from bayestwin.validation.settings import Settings

if TYPE_CHECKING:
    from bayestwin.derivation import Twin
    from bayestwin.derivation.integration.tables import Marginal
    from bayestwin.derivation.scores import BlockScores

_SCOPE = (
    "The reference is derived from the model's own graph, so it judges the engine. A pass shows "
    "that the draws reproduce the model as it is written, on these data and at these settings. It "
    "does not show that the model is the one that you meant, nor rule out a mode that a search "
    "from the prior did not find."
)
_RULES = {
    "gaussian": "{} in closed form",
    "independent": "{} by a quadrature for each group",
    "discrete": "{} by enumeration",
    "quadrature": "{} by quasi-Monte Carlo",
}
# The error bounds are this many standard errors, which Student's t at 7 degrees of freedom passes
# once in 200 times.
_STANDARD_ERRORS = 4


def by_derivation(case: Case, settings: Settings) -> Reference:
    from bayestwin.derivation import Deriver

    try:
        twin = Deriver(case.density, derive_seed(settings.seed, case.name, "derived")).twin()
        judged = judged_variables(twin, settings.var_names)
        return Reference(**parts_of(twin, twin.marginals(judged), judged))
    except NotDerivable as reason:
        raise Declined(str(reason)) from reason


def judged_variables(twin: Twin, var_names: tuple[str, ...] | None = None) -> list[Parameter]:
    default = chosen_variables(twin.density)
    named = (each for each in twin.density.derived if each.name in (var_names or ()))
    return [*default, *(each for each in named if each not in default)]


def parts_of(
    twin: Twin, marginals: Mapping[str, Marginal], judged: list[Parameter] | None = None
) -> dict[str, Any]:
    """There is no `logpdf`, as the derivation has made its own identity check."""
    judged = judged or judged_variables(twin)
    entries = tuple(name for variable in judged for name in variable.elements)
    varying = {name: marginals[name] for name in entries if marginals[name].distribution.std() != 0}
    constants = {
        name: marginals[name].distribution.mean() for name in entries if name not in varying
    }
    cdf_error = max((each.cdf_error for each in varying.values()), default=0) + twin.grid_error
    steps = "; ".join(_RULES[step.rule].format(", ".join(step.variables)) for step in twin.steps)
    scope = f"{_SCOPE} {twin.left_out}" if twin.left_out else _SCOPE
    if censored := latent_names(twin.density).values():
        scope += f" It says nothing of dependence, as {', '.join(censored)} is censored."
    parts: dict[str, Any] = {
        "log_evidence": twin.log_evidence,
        "log_evidence_error": _STANDARD_ERRORS * twin.se,
        "blame": "engine",
        "scope": scope,
        "description": (
            f"Derived from the model's graph ({steps or 'no parameters'}), good to {cdf_error:.1g} "
            "in a probability"
        ),
    }
    if twin.log_evidence is not None:
        parts["description"] += f" and {_STANDARD_ERRORS * twin.se:.1g} nats in the log evidence"
    if not varying:
        return parts
    scores = _OfColumns(twin.normal_scores, constants)
    return parts | {
        "marginals": {name: each.distribution for name, each in varying.items()},
        "entries": entries,
        "constants": constants,
        "dims": dims_of(twin.density),
        "cdf_error": cdf_error,
        "deterministics": tuple(
            each.name
            for each in twin.density.derived
            if each in judged and each.name not in censored
        ),
        "normal_scores": None if censored else scores,
        "sample": twin.sample,
    }


@dataclass(frozen=True, eq=False)
class _OfColumns:
    """Scores of the variables that `to_values` makes of the judged columns.

    These lack their constant entries, such as a correlation's diagonal, and hold scalars that are
    named b[0] and b[1] as one vector b.
    """

    scores: BlockScores
    constants: Mapping[str, float]

    def __call__(self, values: Mapping[str, Any]) -> dict[str, np.ndarray]:
        parameters, whole = self.scores.density.parameters, dict(values)
        scalars = (p.name for p in parameters if not p.shape and p.name not in self.constants)
        for stem, names in by_variable(scalars).items():
            if stem in values and stem not in names:
                whole |= dict(zip(names, np.moveaxis(values[stem], -1, 0), strict=False))
        batch: tuple[int, ...] = ()
        for each in sorted(parameters, key=lambda each: each.name not in whole):
            fixed = np.array([self.constants.get(name, np.nan) for name in each.elements])
            varies = np.isnan(fixed)
            if each.name in whole:
                given = np.asarray(whole[each.name])
                if not varies.all() and given.shape[-1:] == (varies.sum(),):
                    whole[each.name] = np.tile(fixed, (*given.shape[:-1], 1))
                    whole[each.name][..., varies] = given
                batch = batch or self.scores.batch_of(each, np.shape(whole[each.name]))
            elif not varies.any():
                whole[each.name] = np.broadcast_to(fixed.reshape(each.shape), batch + each.shape)
        return self.scores(whole)
