"""`same`: whether two programs are one model."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayestwin._api.report import report
from bayestwin._api.verb import verb
from bayestwin.density.interface import Density
from bayestwin.density.languages import density_of
from bayestwin.errors import check_counts
from bayestwin.execution.state import one_blas_thread, quietly
from bayestwin.results.folder import check_out
from bayestwin.results.sameness import Sameness
from bayestwin.validation.model_file import models_from
from bayestwin.validation.same.verdict import relation_of


@verb()
@one_blas_thread()
def same(
    a: Any,
    b: Any,
    *,
    data: str | Path | Mapping[str, Any] | None = None,
    mapping: Mapping[str, str] | None = None,
    seed: int = 0,
    out: str | Path | None = None,
) -> Sameness:
    """Say whether two programs are one model, by comparing their log densities.

    The densities are compared at the same parameter values, in the bulk of the posterior and far
    out in its tails. The variables' order, transforms and parameterisation may differ.

    Parameters
    ----------
    a, b : model or path
        Each is a PyMC or Bambi model, a NumPyro function, a `Density`, a FILE.py or a FILE.stan.
    data : str, Path or mapping, optional
        The data of a Stan program, as a JSON file or by name. A dict also gives a NumPyro function
        its arguments.
    mapping : mapping, optional
        From a variable of one program to its name in the other, or to an expression in the other's
        variables, as in ``{"mu": "alpha", "lam": "1/sigma**2"}``.
    seed : int, default 0
        For the choice of points.
    out : str or Path, optional
        A folder for ``same.json`` and ``report.html``.

    Returns
    -------
    Sameness
        Its `relation` is ``"same"``, ``"constant"`` or ``"different"``.

    Examples
    --------
    A variance that was ported as an sd:

    >>> import pymc as pm
    >>> import bayestwin as bt
    >>> def model(sd):
    ...     with pm.Model() as made:
    ...         pm.Normal("y", pm.Normal("mu", 0, sd), pm.HalfNormal("sigma"), observed=[1.2, 2.4])
    ...     return made
    >>> found = bt.same(model(2), model(4))
    >>> found.relation, found.variables
    ('different', ('mu',))
    """
    check_counts(seed=(seed, 0))
    check_out(out, ["same.json", "report.html"])
    with quietly():
        densities = dict(zip("AB", map(density_of, models_from([a, b], data)), strict=True))
        found = relation_of(densities["A"], densities["B"], mapping or {}, seed)
    names = [
        str(given) if isinstance(given, str | Path) else f"a model in {density.language}"
        for given, density in zip((a, b), densities.values(), strict=True)
    ]
    notes = (*found.notes, *_notes(found, densities))
    result = replace(found, a=names[0], b=names[1], notes=notes, seed=int(seed))
    if out is not None:
        report(result, out)
    return result


def _notes(found: Sameness, densities: Mapping[str, Density]) -> Iterator[str]:
    is_slight = bool(found.shifts) and abs(found.shifts[0].shift) < 1e-3
    for name, density in densities.items():
        is_stan = found.relation == "constant" and density.language == "Stan"
        if is_stan and (reason := density.why_not("constants")):
            yield f"The prior of {name} was not normalised, as {reason}."
        if is_slight and density.language == "NumPyro" and density.single_precision:
            yield (
                f"{name} holds arrays of 32-bit floats, whose rounding may be the difference; "
                "give it NumPy arrays."
            )
