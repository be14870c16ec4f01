"""The integral of a Stan program's prior, which turns the integral of its target into an evidence.

Where each element of a parameter has one known density, given other parameters, it is integrated
out exactly: that leaves the probability of its bounds. The parameters that remain, such as one
whose prior is on a transformation of it, are integrated numerically.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayestwin.density.normalisation import MOST_DIMENSIONS, SIGMAS, integral_of, is_off
from bayestwin.density.stan.factors import BY_ELEMENT, ORDERED, Factors, PriorFactor
from bayestwin.density.stan.families import UNIVARIATE, log_probability, log_volume
from bayestwin.density.stan.flow import joined
from bayestwin.density.stan.statements import UNBOUNDED
from bayestwin.density.stan.tracing import VARIATE, Record

# Whether a cut moves with a hyperparameter is looked for at so many points, each on its own scale.
_PROBES = 120
# On the unconstrained scale: Stan's transforms lose their digits past the first, and a prior with
# mass past the second, on a scale without bounds, is taken for improper.
_FAR, _UNBOUNDED_FAR = 30, 1e12
# Stan's distribution functions are not exact where the probability is under exp(-10).
_LEAST_LOG_PROBABILITY, _ROUNDING = -10, 1e-7


class NoEvidence(Exception):
    """The prior is not known to have a finite integral, or that would not give the evidence."""


@dataclass(frozen=True)
class StanPriorMass:
    """The log of the prior's integral, with its standard error and a sentence on its parts.

    It `is_as_written` if it is 1, or would be but for the bounds of Stan's own densities.
    """

    log: float = 0.0
    se: float = 0.0
    note: str = ""
    is_as_written: bool = True


class PriorMass:
    """`core` are the parameters that are integrated numerically."""

    def __init__(self, factors: Factors, work: float) -> None:
        self._factors, self._source, self._work = factors, factors.tracer.source, work
        self._statements, self._transforms = factors.statements, factors.transforms

    def mass(self) -> StanPriorMass:
        if not len(self._factors.points):
            raise NoEvidence("the prior's density is 0 at each of the points that were tried")
        doubts = self._doubts()
        if doubts and not self._statements.terms("likelihood", "mixed"):
            # The term in doubt can only be the likelihood, so nothing is gained by integrating it.
            raise NoEvidence(doubts[0])
        try:
            self._refuse_improper()
            self._refuse_cut_by_checks()
            found = self._integrated()
        except NoEvidence:
            if not doubts:
                raise
            found = None
        if doubts and not (found and found.is_as_written):
            raise NoEvidence(doubts[0])
        assert found
        return found

    def _doubts(self) -> list[str]:
        """What is harmless only if it leaves the prior normalised."""
        factors, quoted = self._factors, self._source.quoted
        # A term of parameters that have no elements is not there.
        doubtful = [
            number
            for number, term in self._statements.terms("doubtful").items()
            if not term.parameters or not term.parameters.isdisjoint(self._transforms)
        ]
        covered = {n for n in self._transforms if factors.counts[factors.owners == n].all()}
        extra = [n for n, names in self._statements.by_hand.items() if names <= covered]
        extra += [
            call.key[0]
            for call in factors.others
            if call.variate.parameters <= covered and call.variate.forms != {"copy"}
        ]
        extra += [n for n, term in self._statements.terms("mixed").items() if term.data]
        twice = dict.fromkeys(factors.owners[factors.counts > 1].tolist())
        return [
            *(
                f"{quoted(number)} cannot be classed as prior or as likelihood; write it as a "
                "density whose variate is a parameter or the data"
                for number in (*doubtful, *extra)
            ),
            *(
                f"{name} has two densities, so one may be a likelihood; make the data its variate"
                for name in twice
            ),
        ]

    def _refuse_improper(self) -> None:
        factors, flat = self._factors, []
        for name in self._transforms.keys() - factors.in_other_terms - self._statements.imputed:
            is_bare = factors.counts[factors.owners == name] == 0
            if self._transforms[name] in BY_ELEMENT:
                low, high = factors.bounds(factors.points[:1], name)
                flat += [name] * bool(np.isinf(high - low)[0, is_bare].any())
            elif is_bare.all() and np.isinf(self._log_volume(name)):
                flat.append(name)
        if flat:
            names = ", ".join(name for name in self._transforms if name in flat)
            raise NoEvidence(
                f"the prior of {names} is flat and improper, so the program has a posterior and no "
                "evidence; give every element a proper prior"
            )

    def _refuse_cut_by_checks(self) -> None:
        """Stan rejects a point at which a transformed parameter breaks its declared bounds."""
        declared = self._statements.flow.declared["transformedparametersblock"]
        checked = {
            each.statement: name
            for name, each in declared.items()
            if each.transform in ("Lower", "Upper", "LowerUpper", *ORDERED)
        }
        if checked:
            U = self._probes(self._transforms)
            for reason in self._factors.tracer.target(U, range(len(self._source.sites)))[1]:
                name = checked.get(self._source.statement_in(reason))
                if name and "nan" not in reason.replace(name, ""):
                    raise NoEvidence(
                        f"the bounds of the transformed parameter {name} cut off a part of the "
                        "prior; declare the constraint on a parameter instead"
                    )

    def _integrated(self) -> StanPriorMass:
        factors = self._factors
        core = factors.in_circles() | factors.in_other_terms
        core |= {name for name in self._transforms if not self._is_plain(name)}
        core = self._with_ancestors(core)
        if self._moving(core):
            # A bound that is another parameter, as in a < b, restricts the joint prior.
            bounded = {
                name
                for name in self._transforms
                if self._statements.parameters[name].bounds.parameters
                and self._transforms[name] not in UNBOUNDED
                and not any(factor.parents for factor in factors.of(name))
            }
            core = self._with_ancestors(core | bounded)
        if moving := self._moving(core):
            raise NoEvidence(
                f"how much of the prior of {moving} is cut off depends on other parameters; write "
                "T[low, high] after a truncated prior, and censored data with _lccdf or _lcdf"
            )
        for name in core:
            self._refuse_bounds_from_data(name)
        plain = [name for name in self._transforms if name not in core]
        muted, point = self._muted(core), factors.points[:1]
        record = factors.record(point, self._univariate(plain), muted)
        parts = {name: float(self._log_mass(name, point, record).sum()) for name in plain}
        for name, part in parts.items():
            if abs(part) > _ROUNDING:
                self._refuse_bounds_from_data(name)
        rest, se = self._numerically(core, muted)
        if not np.isfinite(total := rest + sum(parts.values())):
            raise NoEvidence("the prior's integral is 0 or infinite within the parameters' bounds")
        if abs(total) < _ROUNDING or (se and is_off(total, se) is False):
            return StanPriorMass(0.0, se and float(np.hypot(se, total)))
        is_as_written = abs(rest) < _ROUNDING + SIGMAS * se
        return StanPriorMass(total, se, self._note(total, se, parts, core), is_as_written)

    def _is_plain(self, name: str) -> bool:
        """Whether the parameter's integral, given the others, has a formula."""
        factors, transform = self._factors, self._transforms[name]
        counts, own = factors.counts[factors.owners == name], factors.of(name)
        if (counts > 1).any() or self._is_truncated_within_bounds(name):
            return False
        if transform in BY_ELEMENT or not counts.any():
            return True
        if not counts.all() or transform not in (*ORDERED, "SumToZero"):
            return bool(counts.all())
        if len(own) > 1 or len(own[0].names) > 1:
            return False
        # The elements of each vector must have one and the same distribution.
        distribution = own[0].distribution(factors.record(factors.points, own, set()))
        shape = len(factors.points), len(counts)
        for given in (*distribution.args, *distribution.kwds.values()):
            by_element = np.broadcast_to(given, shape)[:, np.argsort(own[0].elements)]
            if np.ptp(by_element.reshape(-1, factors.shapes[name][-1]), axis=1).any():
                return False
        return transform in ORDERED or own[0].family in ("normal", "std_normal")

    def _is_truncated_within_bounds(self, name: str) -> bool:
        """Whether a T[,] leaves out values that the declaration allows."""
        factors, keys = self._factors, self._source.keys
        truncated = {call.key for call in self._statements.priors.values() if call.truncation}
        own = {keys[f.site][0] for f in factors.of(name) if keys[f.site] in truncated}
        sites = [at for at, key in enumerate(keys) if key[0] in own and key[1].endswith("cdf")]
        if not sites or self._transforms[name] not in (*BY_ELEMENT, *ORDERED):
            return bool(sites)
        point, tracer = factors.points[:1], factors.tracer
        record = tracer.record(point, tracer.likelihood, dict.fromkeys(sites, VARIATE))
        limits = np.unique(np.hstack([record.variates(site) for site in sites]))
        low, high = factors.bounds(point, name)
        return any(((low < x) & (x < high)).any() for x in np.setdiff1d(limits, [low, high]))

    def _with_ancestors(self, names: set[str]) -> set[str]:
        """With their parents, and with whatever shares a factor with them."""
        factors = self._factors
        more = names.union(*map(factors.parents, names))
        more = more.union(*(factor.names for name in names for factor in factors.of(name)))
        return names if more == names else self._with_ancestors(more)

    def _muted(self, core: set[str]) -> set[int]:
        """The likelihood, and the factors and Jacobians of all parameters outside the core."""
        factors, source = self._factors, self._source
        sites = {factor.site for factor in factors.factors if not factor.names & core}
        # One declaration may hold several parameters, each with a site of its own.
        names = (
            name
            for name, each in self._statements.parameters.items()
            if each.transform != "Identity"
        )
        jacobians = (at for at, site in enumerate(source.sites) if site.kind == "jacobian")
        sites |= {at for at, name in zip(jacobians, names, strict=True) if name not in core}
        return sites | factors.tracer.likelihood

    def _univariate(self, names: Iterable[str]) -> list[PriorFactor]:
        wanted = set(names)
        return [f for f in self._factors.factors if f.family in UNIVARIATE and f.names & wanted]

    def _moving(self, core: set[str]) -> str:
        """The parameters outside the core whose cuts, with what normalises them, still vary."""
        factors, priors = self._factors, self._statements.priors.values()
        plain = [name for name in self._transforms if name not in core]
        children = [name for name in plain if factors.parents(name)]
        cuts = joined(call.inputs for call in priors if not call.is_density or call.truncation)
        if not (children or cuts.parameters):
            return ""
        # The hyperparameters are moved with the core held, and then the core alone.
        parents = cuts.parameters.union(*map(factors.parents, children))
        for names, with_rest in ((parents - core, True), (parents & core, False)):
            U = self._probes(names)
            record = factors.record(U, self._univariate(plain), self._muted(core))
            parts = {name: self._log_mass(name, U, record) for name in children}
            is_usable = np.isfinite(record.target) & self._is_in_support(plain, U, record)
            for name, part in parts.items():
                if np.isnan(part[is_usable]).any():
                    raise NoEvidence(
                        f"the prior of {name} is not defined at some values of "
                        f"{', '.join(sorted(factors.parents(name)))}; declare their bounds"
                    )
            for part in parts.values():
                is_usable &= (part > _LEAST_LOG_PROBABILITY).all(axis=1) | (part == part[0]).all(
                    axis=1
                )
            sums = {name: part.sum(axis=1) for name, part in parts.items()}
            total = sum(sums.values(), record.target * with_rest)
            allowed = _ROUNDING * (1 + sum(part.shape[1] for part in parts.values()))
            varying = [n for n, x in sums.items() if not np.ptp(x[np.isfinite(x)]) <= allowed]
            if (varying and is_usable.sum() < 3) or (
                is_usable.any() and np.ptp(total[is_usable]) > allowed
            ):
                return ", ".join(varying or sorted(parents))
        return ""

    def _is_in_support(self, names: list[str], U: np.ndarray, record: Record) -> np.ndarray:
        values, inside = self._factors.values(U), np.ones(len(U), bool)
        for factor in self._univariate(names):
            (low, high), x = factor.distribution(record).support(), values[:, factor.elements]
            inside &= ~((x < low) | (x > high)).any(axis=1)
        return inside

    def _log_mass(self, name: str, U: np.ndarray, record: Record) -> np.ndarray:
        """Terms for each point, whose sum is the log integral of the parameter's own factors."""
        factors, transform = self._factors, self._transforms[name]
        own, is_own = self._univariate([name]), factors.owners == name
        length = (factors.shapes[name] or (1,))[-1]
        if transform == "SumToZero" and own:
            # On the plane, k normals leave the density of their scaled sum at 0.
            normal = own[0].distribution(record)
            z = normal.mean() / normal.std()
            terms = -np.log(np.sqrt(2 * np.pi) * normal.std()) / length - z**2 / 2
            return np.broadcast_to(terms, (len(U), is_own.sum()))
        if transform not in (*BY_ELEMENT, *ORDERED) or name in self._statements.imputed:
            is_flat = not factors.of(name) and name not in self._statements.imputed
            return np.full((len(U), 1), self._log_volume(name) if is_flat else 0.0)
        low, high = np.full((2, len(U), len(is_own)), [[[-np.inf]], [[np.inf]]])
        low[:, is_own], high[:, is_own] = factors.bounds(U, name)
        terms = np.where(factors.counts > 0, 0.0, np.log(high - low))
        for factor in own:
            ends = low[:, factor.elements], high[:, factor.elements]
            terms[:, factor.elements] = log_probability(factor.distribution(record), *ends)
        return terms[:, is_own] - (transform in ORDERED) * special.gammaln(length + 1) / length

    def _log_volume(self, name: str) -> float:
        return log_volume(self._transforms[name], self._factors.shapes[name])

    def _refuse_bounds_from_data(self, name: str) -> None:
        declared = self._statements.parameters[name]
        data = declared.bounds.data & self._statements.observed
        if data and declared.transform not in UNBOUNDED:
            raise NoEvidence(
                f"the bounds of {name} come from the observed {', '.join(sorted(data))}, so "
                "they may belong to the prior or to the likelihood; give it a prior that has "
                "those bounds"
            )

    def _probes(self, names: Iterable[str]) -> np.ndarray:
        """The first of the points, and then others with these parameters moved, near and far."""
        factors, rng = self._factors, np.random.default_rng(0)
        moved = np.isin(factors.column_owners, list(names))
        size = _PROBES * bool(moved.any()), len(moved)
        scales = np.geomspace(0.3, np.where(self._is_unbounded, 1e6, 12), size[0])
        U = np.where(moved, scales * rng.uniform(-1, 1, size), factors.points[0])
        return np.vstack([factors.points[:1], U])

    @property
    def _is_unbounded(self) -> np.ndarray:
        return np.isin([self._transforms[n] for n in self._factors.column_owners], UNBOUNDED)

    def _numerically(self, core: set[str], muted: set[int]) -> tuple[float, float]:
        factors, names = self._factors, ", ".join(name for name in self._transforms if name in core)
        columns, start = np.isin(factors.column_owners, list(core)), factors.points[0]

        def log_f(X: np.ndarray) -> np.ndarray:
            U = np.tile(start, (len(X), 1))
            U[:, columns] = X
            return factors.tracer.target(U, muted)[0]

        advice = "write the prior of each as one of Stan's densities, on the parameter itself"
        if columns.sum() > MOST_DIMENSIONS:
            raise NoEvidence(f"the prior of {names} has too many dimensions to integrate; {advice}")
        far = np.where(self._is_unbounded, _UNBOUNDED_FAR, _FAR)[columns]
        points, rng = factors.points[:, columns], np.random.default_rng(0)
        found = integral_of(log_f, points, far, rng, self._work)
        if found is None:
            raise NoEvidence(
                f"the integral of the prior of {names} does not settle, so it may be improper; "
                f"{advice}"
            )
        return found

    def _note(self, total: float, se: float, parts: dict[str, float], core: set[str]) -> str:
        said, factors = [], self._factors
        # A cut that moves with other parameters is one that the program normalises itself.
        U = factors.points
        record = factors.record(U, self._univariate(parts), self._muted(core))
        rest = total
        for name, part in parts.items():
            if abs(part) > _ROUNDING and np.ptp(self._log_mass(name, U, record).sum(axis=1)) < 1e-6:
                what = "order" if self._transforms[name] in ORDERED else "constraint"
                what = "bounds" if self._transforms[name] in BY_ELEMENT else what
                what = what if factors.of(name) else "flat prior"
                said.append(f"{-part:+.3f} for the {what} of {name}")
                rest -= part
        if core:
            names = ", ".join(name for name in self._transforms if name in core)
            said.append(f"{-rest:+.3f} ± {se:.2g} from a numerical integral over {names}")
        elif abs(rest) > _ROUNDING:
            said.append(f"{-rest:+.3f} for constants that the program adds itself")
        return (
            f"The prior as written does not integrate to 1, so {-total:+.3f} was added to the log "
            f"evidence: {'; '.join(said)}."
        )
