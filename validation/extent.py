"""Which variables a check judges, and which free parameters that leaves unjudged.

Every case here has a `Reference`, or None, as its reference.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from bayestwin.density.fits import names_in
from bayestwin.density.interface import Density
from bayestwin.density.matching import by_variable
from bayestwin.density.selection import chosen_names, chosen_variables, latent_names
from bayestwin.errors import InputError
from bayestwin.reference import Reference
from bayestwin.validation.case import Case
from bayestwin.validation.fit import Fit
from bayestwin.validation.model_density import MappedDensity
from bayestwin.validation.twins import Twin

type Names = tuple[str, ...] | None

# Finite differences give a Jacobian to about six digits.
_ROUNDING = 1e-4


def left_out(case: Case, var_names: Names, held: Collection[str] = ()) -> frozenset[str]:
    """The variables not to judge. Those `held` by the draws count where there is no model."""
    reference: Reference | None = case.reference
    own = list(by_variable((*reference.parameters, *reference.entries))) if reference else []
    if var_names is None and reference and reference.marginals and not reference.density:
        # Whoever made a marginal has chosen it, however long its variable is.
        return frozenset()
    variables, default = list(held), list(held)
    if density := (reference and reference.density) if case.model is None else case.density:
        variables = [each.name for each in (*density.parameters, *density.derived)]
        default = [each.name for each in chosen_variables(density)]
    known = list(dict.fromkeys([*own, *variables]))
    by_default = [name for name in known if name in default or name not in variables]
    chosen = set(chosen_names(known, var_names, by_default))
    if _named(var_names):
        chosen |= {name for name in own if _words(case.mapping, name) & chosen}
        if reference and reference.density and chosen - set(own):
            # A Deterministic without a marginal is judged through the parameters that give it.
            chosen |= set(own)
    if own and chosen.isdisjoint(own):
        if var_names is None:
            return frozenset()
        raise InputError(f"the reference has none of `var_names`; it has: {', '.join(own)}")
    return frozenset(known) - chosen


def unjudged(case: Case, fit: Fit, var_names: Names) -> list[str]:
    """The free parameters, or the chosen variables, that the reference says nothing of."""
    reference: Reference = case.reference
    asked = _named(var_names)
    # A density is of all the parameters, and the identity check shows that they are the model's.
    if reference.logpdf and not asked:
        return []
    judged = [*(reference.entries or reference.parameters), *fit.scored]
    stems = {name.lower() for name in (*by_variable(judged), *judged)}
    mapped = {word.lower() for name in judged for word in _words(case.mapping, name)}
    if case.model is None:
        is_whole = reference.logpdf or reference.sample or reference.blame
        drawn = [] if is_whole else by_variable(names_in(fit.posterior))
        held = asked or reference.free_parameters or drawn
        wanted_names = (name for name in held if name not in fit.left_out)
        return [name for name in wanted_names if name.lower() not in stems | mapped]
    density = case.density
    wanted = [each for each in density.parameters if each.name not in latent_names(density)]
    if asked:
        # The other Deterministics are computed again from each draw.
        pool = wanted if reference.density else [*wanted, *density.derived]
        wanted = [each for each in pool if each.name in asked]
    counts = {name.lower(): len(set(names)) for name, names in by_variable(judged).items()}
    elements = {name.lower() for name in judged}
    lacking = [
        each
        for each in wanted
        if each.name not in fit.left_out
        and each.name.lower() not in elements
        and counts.get(each.name.lower(), 0) < each.size
    ]
    if not lacking:
        return []
    determined = _determined(density, reference.parameters, mapping_for_model(case))
    if determined is None:
        return [each.name for each in lacking if each.name.lower() not in mapped]
    return [each.name for each in lacking if each.name not in determined]


def notes_on(case: Case, fit: Fit | None, var_names: Names) -> list[str]:
    """Sentences on what was not judged, though it does not stand in the way of a pass."""
    reference: Reference = (fit and fit.judged) or case.reference
    notes = []
    if var_names:
        others = [name[1:] for name in var_names if name.startswith("~")]
        chosen = ", ".join(_named(var_names)) or f"all but {', '.join(others)}"
        notes.append(f"The verdict covers only the chosen variables: {chosen}.")
        own = by_variable(reference.entries)
        if reference.density and (indirect := [n for n in _named(var_names) if n not in own]):
            notes.append(
                f"The reference has no marginal of {', '.join(indirect)}. So all the parameters "
                "were judged, and each draw had to hold the model's function of them."
            )
    elif case.model is not None and not isinstance(case.model, Twin) and not reference.logpdf:
        judged = {*by_variable(reference.parameters), *by_variable(reference.entries)}
        judged |= {each.name for each in chosen_variables(case.density)}
        rest = [each.name for each in case.density.derived if each.name not in judged]
        if terms := [name for name in rest if name in case.density.log_terms]:
            notes.append(f"Not judged, as terms of the log density: {', '.join(terms)}.")
        if long := [name for name in rest if name not in terms]:
            notes.append(
                f"Not judged, as too long: {', '.join(long)}. To judge a Deterministic with a "
                "value for each row of data, name it in `var_names`."
            )
    if fit and fit.lacking:
        notes.append(
            f"The draws lack {', '.join(fit.lacking)}. These follow from the parameters, and were "
            "not judged."
        )
    joint = reference.parts & {"normal_scores", "conditional_scores", "draws"}
    if len(reference.parameters) > 1 and not joint:
        notes.append("Each parameter was judged by itself, and their dependence was not.")
    return notes


def mapping_for_model(case: Case) -> dict[str, str]:
    """Beside supplied draws a mapping is theirs, but for names that the model lacks too."""
    if not case.mapping or case.model is None or isinstance(case.model, Twin):
        return {}
    own = {variable.name for variable in (*case.density.parameters, *case.density.derived)}
    return {
        name: expression
        for name, expression in case.mapping.items()
        if name == expression or name.partition("[")[0] not in own
    }


def _named(var_names: Names) -> list[str]:
    return [name for name in var_names or () if not name.startswith("~")]


def _words(mapping: Mapping[str, str], name: str) -> set[str]:
    """What the mapping makes a variable or an element of."""
    stem = name.partition("[")[0]
    texts = (text for key, text in mapping.items() if key.partition("[")[0] == stem)
    return {word for text in texts for word in re.findall(r"\w+", text)}


def _determined(
    density: Density, judged: Sequence[str], mapping: Mapping[str, str]
) -> set[str] | None:
    """The parameters that the judged quantities fix, as θ, μ and τ fix z in θ = μ + τz.

    Their coordinates lie in the row space of the Jacobian. None if that cannot be computed.
    """
    u = density.initial_point() + np.random.default_rng(0).uniform(-0.5, 0.5, density.size)
    try:
        with np.errstate(all="ignore"):
            jacobian = MappedDensity(density, judged, mapping).jacobian(u) if judged else None
    except InputError:
        return None
    if jacobian is None or not np.isfinite(jacobian).all():
        return None
    for axis in (1, 0):
        jacobian = jacobian / np.linalg.norm(jacobian, axis=axis, keepdims=True).clip(1e-300)
    _, sizes, directions = np.linalg.svd(jacobian, full_matrices=False)
    is_fixed = np.square(directions[sizes > _ROUNDING]).sum(axis=0) > 1 - _ROUNDING
    parts = zip(density.parameters, np.split(is_fixed, np.cumsum(density.widths)[:-1]), strict=True)
    return {each.name for each, own in parts if own.all()}
