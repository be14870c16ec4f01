"""What a Stan program tells: its text, data and priors, and by convention `log_lik` and `y_rep`."""

from __future__ import annotations

import copy
import json
from functools import cached_property
from typing import Any

import numpy as np

from bayestwin.density.inspection import Inspection, is_standardised_effect, numeric
from bayestwin.density.interface import Parameter, Values
from bayestwin.density.stan.adapter import StanDensity
from bayestwin.density.stan.factors import BY_ELEMENT, Factors, PriorFactor
from bayestwin.density.stan.families import UNIVARIATE
from bayestwin.density.stan.tracing import VALUE
from bayestwin.errors import InputError

# In the draws of log_lik: 640 MB.
_MOST_NUMBERS = 8e7


class StanInspection(Inspection):
    density: StanDensity
    first_index = 1

    def inputs(self) -> Values:
        return numeric(json.loads(self.density.data))

    def source(self) -> str:
        return self.density.text

    def replicate(self, values: Values, draws: int, rng: np.random.Generator) -> Values:
        """A copy of the density starts Stan's generator afresh, so that an audit repeats."""
        observed = self.density.observed() or {}
        wanted = [self._replicate_of(name, y, len(observed) == 1) for name, y in observed.items()]
        found = copy.copy(self.density).written(self.density.unconstrain(values), wanted)
        return {
            name: found[each.name].reshape(draws, *y.shape)
            for (name, y), each in zip(observed.items(), wanted, strict=True)
        }

    def _replicate_of(self, name: str, y: np.ndarray, is_only: bool) -> Parameter:
        if not np.array_equal(y.ravel(), (given := self.inputs().get(name, np.empty(0))).ravel()):
            raise InputError(f"the program's likelihood is not of {name} just as it is given")
        # A forecast is random too, so only the usual names say that one repeats the data.
        stems = [name, *["y"] * is_only]
        names = {f"{stem}{gap}rep".lower() for stem in stems for gap in ("_", "")}
        for each in self.density.random.values():
            if each.name.lower() in names and each.shape == given.shape:
                return each
        raise InputError(f"the program has no generated quantity {name}_rep that simulates {name}")

    def log_likelihood(self, values: Values, draws: int) -> Values:
        density = self.density
        if (log_lik := density.generated.get("log_lik")) is None:
            raise InputError("there is no generated quantity log_lik")
        if draws * log_lik.size > _MOST_NUMBERS:
            raise InputError(f"{draws:,} draws of log_lik's {log_lik.size:,} values are too many")
        terms = density.written(density.unconstrain(values), [log_lik])["log_lik"]
        shapes = {name: y.shape for name, y in (density.observed() or {}).items()}
        return {next(iter(shapes)) if [*shapes.values()] == [log_lik.shape] else "log_lik": terms}

    def joint_log_likelihood(self, values: Values, draws: int) -> Values:
        return {"all": self.density.log_prior_and_likelihood(self.density.unconstrain(values))[1]}

    def top_level(self) -> list[str]:
        return self._top_level

    @cached_property
    def _top_level(self) -> list[str]:
        factors = self._factors
        roots = [
            name
            for name in factors.transforms
            if name not in factors.in_other_terms | factors.statements.imputed
            and all(f.names == {name} and not f.parents for f in factors.of(name))
        ]
        return [name for name in roots if not self._is_standardised_effect(name)]

    def log_prior(self, name: str, value: np.ndarray) -> np.ndarray:
        factors, rows = self._factors, value.reshape(len(value), -1)
        total, first = np.zeros(len(rows)), np.argmax(factors.owners == name)
        for factor in factors.of(name):
            if factor.family in UNIVARIATE:
                total += self._distribution(factor).logpdf(rows[:, factor.elements - first]).sum(1)
                continue
            # The other parameters may have any values, as the factor does not depend on them.
            values = {n: np.repeat(x[None], len(rows), 0) for n, x in self._point.items()}
            U = np.vstack([factors.points[:1], self.density.unconstrain(values | {name: value})])
            others = set(range(len(self.density.source.sites))) - {factor.site}
            record = factors.tracer.record(U, others, {factor.site: VALUE})
            terms = record.rows[1:, [visit.value for visit in record.visits[factor.site]]]
            total += np.where(np.isnan(terms), -np.inf, terms).sum(axis=1)
        return total

    def centre(self, name: str) -> np.ndarray | None:
        factors = self._factors
        own, is_own = factors.of(name), factors.owners == name
        is_plain = all(factor.family in UNIVARIATE for factor in own)
        if factors.transforms[name] not in BY_ELEMENT or not is_plain:
            return None
        low, high = factors.bounds(factors.points[:1], name)
        if (factors.counts[is_own] != 1).any() or np.isfinite(high).any():
            return None
        if np.isfinite(low).any():
            return None if low.any() else np.zeros(())
        medians = np.zeros(len(is_own))
        for factor in own:
            medians[factor.elements] = np.ravel(self._distribution(factor).median())
        return medians[is_own].reshape(factors.shapes[name])

    def with_input(self, name: str, value: float) -> StanDensity:
        data = json.loads(self.density.data)
        changed = {name: np.full(np.shape(data[name]), value).tolist()}
        return StanDensity(self.density.path, data | changed)

    @property
    def _factors(self) -> Factors:
        self.density.require("prior and likelihood", purpose="this part")
        if not len(self.density.factors.points):
            raise InputError("the prior's density is 0 at each of the points that were tried")
        return self.density.factors

    @cached_property
    def _point(self) -> Values:
        values = self.density.written(self._factors.points[:1], self.density.parameters)
        return {name: x[0] for name, x in values.items()}

    def _distribution(self, factor: PriorFactor) -> Any:
        return factor.distribution(self._factors.record(self._factors.points[:1], [factor], set()))

    def _is_standardised_effect(self, name: str) -> bool:
        own = self._factors.of(name)
        if self._point[name].size < 2 or not own or any(f.family not in UNIVARIATE for f in own):
            return False
        zero = np.zeros((1, *self._point[name].shape))
        if not np.isclose(self.log_prior(name, zero), -zero.size * np.log(2 * np.pi) / 2):
            return False

        def total(point: Values) -> float:
            return float(self.joint_log_likelihood(point, 1)["all"][0])

        return is_standardised_effect(name, self._point, total)
