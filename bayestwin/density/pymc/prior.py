"""Independent draws from a model's prior, on the scale that samplers see."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from math import log, sqrt

import numpy as np
import pymc as pm

from bayestwin.density.interface import Values
from bayestwin.density.normalisation import SIGMAS, SLACK, is_off, log_integral
from bayestwin.density.pymc.graph.batching import Batched
from bayestwin.density.pymc.prior_variable import ImproperPrior, PriorVariable
from bayestwin.errors import InputError

# The least mass is still known to 3%, from batches of 16 MB.
_MASS_DRAWS, _LEAST_MASS, _BATCH_NUMBERS = 1_000_000, 1e-3, 2_000_000
# A prior that must be drawn one point at a time takes about a second for so many.
_MOST_SINGLE_DRAWS = 256
_CHECK_DRAWS, _SETTINGS = 8000, 3


@dataclass(frozen=True)
class Mass:
    """The log of the prior probability that the transforms of `names` leave, and its error."""

    log: float = 0.0
    se: float = 0.0
    names: tuple[str, ...] = ()


class Prior:
    """p(u), where a transform that excludes values, as `ordered` does, truncates the prior."""

    def __init__(self, model: pm.Model) -> None:
        self.variables = [PriorVariable(model, rv) for rv in model.free_RVs]

    def draw(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """(n, size). A draw that overflows or underflows stays in, as a row that is not finite."""
        for variable in self.variables:
            if variable.why_no_density:
                raise InputError(variable.why_no_density)
        kept: list[np.ndarray] = []
        share = self._surviving[0]
        while (missing := n - sum(map(len, kept))) > 0:
            U, allowed, _ = self._unrestricted(min(int(missing / share), 100_000), rng)
            kept.append(U[allowed.all(axis=1)])
        return np.concatenate(kept)[:n]

    def above(self, names: Collection[str]) -> list[PriorVariable]:
        """These variables and their ancestors, each after its parents."""
        needed = set(names)
        for variable in reversed(self.variables):
            needed.update(variable.parents if variable.name in needed else ())
        return [variable for variable in self.variables if variable.name in needed]

    def draws_where_possible(
        self, variables: list[PriorVariable], n: int, rng: np.random.Generator
    ) -> Iterator[tuple[str, np.ndarray]]:
        """Up to n unconstrained draws of each. Flat priors and their children have none."""
        if n > _MOST_SINGLE_DRAWS:
            list(self.draws_where_possible(variables, 2, rng))
            n = n if all(each.is_vectorised for each in variables) else _MOST_SINGLE_DRAWS
        values: Values = {}
        for variable in variables:
            if values.keys() >= set(variable.parents):
                with suppress(ValueError):
                    x, u, _ = variable.draw(n, values, rng)
                    is_finite = np.isfinite(u := u.reshape(n, -1)).all(axis=1)
                    x[~is_finite] = x[is_finite.argmax()]
                    values[variable.name] = x
                    yield variable.name, u

    def _unrestricted(
        self, n: int, rng: np.random.Generator, only: list[PriorVariable] | None = None
    ) -> tuple[np.ndarray, np.ndarray, Values]:
        """Draws, whether each variable's lies in the range of its transform, and the values."""
        values: dict[str, np.ndarray] = {}
        columns, allowed = [np.empty((n, 0))], [np.empty((n, 0), bool)]
        for variable in only or self.variables:
            x, u, inside = variable.draw(n, values, rng)
            u = u.reshape(n, -1)
            sound = np.isfinite(u).all(axis=1)
            if sound.any():
                # The row is lost already, and its children must not be handed an infinite scale.
                x[~sound] = x[sound.argmax()]
            values[variable.name] = x
            columns.append(u)
            allowed.append(inside)
        return np.hstack(columns).astype(float), np.column_stack(allowed), values

    def refuse_unnormalised(self, variable: PriorVariable, log_q: Batched, columns: slice) -> None:
        """Integrate the variable's own log density, at a few draws of its parents."""
        if variable.is_discrete:
            self._refuse_unnormalised_mass(variable, log_q, columns)
            return
        rng = np.random.default_rng(0)
        found = [
            log_integral(at, U, rng) for at, U in self._conditionals(variable, log_q, columns, rng)
        ]
        for log_total, se in found:
            if is_off(log_total, se):
                raise _unnormalised(variable, log_total)
        if all(is_off(*each) is None for each in found):
            raise InputError(
                f"the prior of {variable.name} has a custom logp or transform whose draws do not "
                "show that it integrates to 1; use one of PyMC's distributions, or give "
                "pm.CustomDist a `dist` and no `logp`"
            )

    def _refuse_unnormalised_mass(
        self, variable: PriorVariable, log_q: Batched, columns: slice
    ) -> None:
        """The values seen hold all but the share of draws that are seen once (Good, 1953)."""
        rng = np.random.default_rng(0)
        for at, U in self._conditionals(variable, log_q, columns, rng):
            seen, counts = np.unique(U, axis=0, return_counts=True)
            once = int((counts == 1).sum())
            total = np.exp(at(seen)).sum() + once / len(U)
            if abs(total - 1) > SIGMAS * sqrt(2 * once + 1) / len(U) + SLACK:
                raise _unnormalised(variable, np.log(total))

    def _conditionals(
        self, variable: PriorVariable, log_q: Batched, columns: slice, rng: np.random.Generator
    ) -> Iterator[tuple[Callable[[np.ndarray], np.ndarray], np.ndarray]]:
        """For each of a few settings of the parents: the variable's log density, and its draws."""
        points, allowed, values = self._unrestricted(200, rng)
        usable = np.flatnonzero(allowed.all(axis=1) & np.isfinite(points).all(axis=1))
        for row in usable[: _SETTINGS if variable.parents else 1]:
            parents = {
                name: np.repeat(values[name][row, None], _CHECK_DRAWS, axis=0)
                for name in variable.parents
            }
            _, u, inside = variable.draw(_CHECK_DRAWS, parents, rng)

            def at(X: np.ndarray, point: np.ndarray = points[row]) -> np.ndarray:
                U = np.tile(point, (len(X), 1))
                U[:, columns] = X
                return log_q(U)[0] + variable.log_orders

            yield at, np.where(inside[:, None], u.reshape(_CHECK_DRAWS, -1), np.nan)

    @cached_property
    def mass(self) -> Mass:
        share, se, names = self._surviving
        sorted_ = [variable for variable in self.variables if variable.sorted_by_symmetry]
        orders = sum(variable.log_orders for variable in sorted_)
        return Mass(log(share) - orders, se, (*(variable.name for variable in sorted_), *names))

    @cached_property
    def _surviving(self) -> tuple[float, float, tuple[str, ...]]:
        # Only the variables that may be truncated, and their ancestors, need to be drawn.
        needed: list[PriorVariable] = []
        for variable in reversed(self.variables):
            if variable.may_truncate or any(variable.name in child.parents for child in needed):
                needed.insert(0, variable)
        if not needed:
            return 1.0, 0.0, ()
        rng = np.random.default_rng(0)
        try:
            U, allowed, _ = self._unrestricted(10_000, rng, needed)
        except ImproperPrior:
            # There is no mass to speak of, and quadrature still needs the density.
            return 1.0, 0.0, ()
        if not allowed.all():
            vectorised = all(variable.is_vectorised for variable in needed)
            batch = min(max(_BATCH_NUMBERS // U.shape[1], 1), 100_000)
            rounds = min(_MASS_DRAWS // batch, 50) if vectorised else 0
            more = [self._unrestricted(batch, rng, needed)[1] for _ in range(rounds)]
            allowed = np.concatenate([allowed, *more])
        share = float(allowed.all(axis=1).mean())
        cut = ~allowed.all(axis=0)
        names = tuple(v.name for v, is_cut in zip(needed, cut, strict=True) if is_cut)
        if share < _LEAST_MASS:
            raise InputError(
                f"the transform of {', '.join(names)} leaves under {_LEAST_MASS:.1%} of the prior, "
                "too little to normalise; use a prior that has the constraint built in"
            )
        return share, sqrt((1 - share) / share / len(allowed)), names


def _unnormalised(variable: PriorVariable, log_total: float) -> InputError:
    return InputError(
        f"the prior of {variable.name} integrates to {np.exp(log_total):.3g} and not to 1; check "
        "that its custom logp keeps every constant and matches `random`, and that a custom "
        "transform has its Jacobian"
    )
