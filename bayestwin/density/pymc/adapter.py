"""A PyMC model as a `Density`."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from math import prod

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.continuous import FlatRV, HalfFlatRV
from pymc.initial_point import make_initial_point_expression
from pymc.pytensorf import collect_default_updates, rewrite_pregrad
from pytensor.gradient import NullTypeGradError
from pytensor.graph import ancestors, graph_replace
from pytensor.scalar import Switch
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.type import discrete_dtypes

from bayestwin.density.interface import Capability, Density, Parameter, Values
from bayestwin.density.pymc.branches import branch_modes, has_mixture
from bayestwin.density.pymc.censoring import with_latent_variables
from bayestwin.density.pymc.checks import with_needed_checks
from bayestwin.density.pymc.graph.batching import Batched
from bayestwin.density.pymc.graph.canonical import as_written, canonical
from bayestwin.density.pymc.graph.casts import with_explicit_casts
from bayestwin.density.pymc.graph.flat import joined, shapes_of, split, tensor, with_data_fixed
from bayestwin.density.pymc.graph.steps import Graph, Steps, quickly, replaced, simplified
from bayestwin.density.pymc.graph.sums import with_short_sums
from bayestwin.density.pymc.lkj import sampled_wrongly, with_right_lkj
from bayestwin.density.pymc.non_centring import non_centred
from bayestwin.density.pymc.predictions import discrete_predictions, without
from bayestwin.density.pymc.prior import Prior
from bayestwin.density.pymc.proof.proved import GraphStructure
from bayestwin.density.pymc.rewriting import copy_of, keep_only
from bayestwin.density.pymc.simulation import Simulator
from bayestwin.density.pymc.structure import (
    described,
    dropping_constants,
    faulty_part,
    has_custom_logp,
    why_no_density,
)
from bayestwin.density.pymc.transforms import is_circular
from bayestwin.density.structure import Structure
from bayestwin.errors import InputError, describe_error

# How far from the initial point, in each coordinate, our values are compared with PyTensor's.
_PROBED = np.array([0, 0.2, -0.7, 2, 6, -6])


class PyMCDensity(Density):
    """The density on PyMC's unconstrained scale.

    The columns follow `model.value_vars`, each flattened. Each part is built when first used, on
    the data that the model holds then. `model` is the one given, unless that has a censored prior
    or an LKJ distribution that this PyMC gets wrong.
    """

    keeps_constants = True
    language = "PyMC"

    def __init__(self, model: pm.Model) -> None:
        self._given = model
        self.model = model = with_right_lkj(with_latent_variables(model))
        self.parameters = described(model, model.free_RVs)
        names = [variable.name for variable in model.value_vars]
        self.shapes = dict(zip(names, shapes_of(_unconstrained(model)), strict=True))
        ends = np.cumsum([prod(shape) for shape in self.shapes.values()]).tolist()
        slices = list(map(slice, [0, *ends], ends))
        self.columns = dict(zip(names, slices, strict=True))
        self.columns_of = {rv.name: at for rv, at in zip(model.free_RVs, slices, strict=True)}
        self._jacobians: dict[str, Steps] = {}
        self._reasons: dict[Capability, str | None] = {}

    @property
    def widths(self) -> list[int]:
        return list(map(prod, self.shapes.values()))

    @cached_property
    def derived(self) -> Sequence[Parameter]:  # type: ignore[override]
        return described(self.model, self.model.deterministics)

    @cached_property
    def prior(self) -> Prior:
        return Prior(self.model)

    def why_not(self, capability: Capability) -> str | None:
        if capability not in self._reasons:
            try:
                self._prepare(capability)
                self._reasons[capability] = None
            except InputError as refusal:
                self._reasons[capability] = str(refusal)
        return self._reasons[capability]

    def _prepare(self, capability: Capability) -> object:
        """Build what the capability needs, short of compiling it, or raise `InputError`."""
        match capability:
            case "simulation" | "new data":
                return self._simulator.first_success(list(range(5)))
            case "prior draws":
                return self.prior.draw(2, np.random.default_rng(0))
            case "constants":
                return self._refuse_unnormalised()
            case "gradient" | "prior and likelihood gradients":
                return self._gradient
        return self._model_factors

    def non_centred(self) -> Density:
        model = non_centred(self.model)
        return self if model is self.model else PyMCDensity(model)

    @cached_property
    def predictions(self) -> list[str]:
        """The discrete parameters on which nothing depends."""
        return discrete_predictions(self.model) if self.discrete else []

    def without_predictions(self) -> PyMCDensity:
        return PyMCDensity(without(self.model, self.predictions)) if self.predictions else self

    def with_predictions(self, values: Values, rng: np.random.Generator) -> Values:
        count = len(next(iter(values.values())))
        for each in self.prior.variables:
            if each.name not in values:
                values = values | {each.name: each.draw(count, values, rng)[0]}
        return values

    def structure(self) -> Structure:
        return self._structure

    @cached_property
    def _structure(self) -> Structure:
        for variable in self.prior.variables:
            if variable.why_no_density:
                raise InputError(variable.why_no_density)
        return GraphStructure(self)

    def other_starts(self) -> np.ndarray:
        return self._branch_modes

    @cached_property
    def _branch_modes(self) -> np.ndarray:
        # A mixture in the prior shows its components in the prior's draws.
        factors = list(self._factors.values())[len(self.parameters) :]
        if self.discrete or not has_mixture(factors) or not self.has("gradient"):
            return super().other_starts()
        graph, written, _ = self.graphs()
        return branch_modes(graph, list(written.values()), self.initial_point())

    def prior_of(self, names: Collection[str]) -> Density:
        model = copy_of(self.model)
        keep_only(model, [each.name for each in self.prior.above(names)])
        return PyMCDensity(model)

    def draw_starts(
        self, n: int, rng: np.random.Generator, names: Collection[str] | None = None
    ) -> np.ndarray:
        U = self.initial_point() + rng.standard_t(3, (n, self.size)) * ~self.discrete_columns
        variables = self.prior.above(self.columns_of if names is None else names)
        for name, u in self.prior.draws_where_possible(variables, n, rng):
            u = np.resize(u, (n, u.shape[1]))
            U[:, self.columns_of[name]] = np.where(np.isfinite(u), u, U[:, self.columns_of[name]])
        return U

    def why_singular(self) -> str | None:
        if names := [rv.name for rv in self._given.free_RVs if rv.name not in self.columns_of]:
            return (
                f"the censored prior of {', '.join(names)} has a point mass, which samplers miss; "
                "draw the uncensored variable and clip it in a pm.Deterministic"
            )
        reasons = (why_no_density(self.model, rv) for rv in self.model.free_RVs)
        return next(filter(None, reasons), None)

    def _refuse_unnormalised(self) -> bool:
        for rv in self.model.basic_RVs:
            if kind := dropping_constants(self.model, rv):
                raise InputError(
                    f"PyMC leaves the normalising constant out of {kind}, the distribution of "
                    f"{rv.name}; write it as a pm.MvNormal with a precision matrix"
                )
            if part := faulty_part(self.model, rv):
                raise InputError(
                    f"PyMC {pm.__version__} gets {part} wrong, and {rv.name} needs it; use the "
                    "newest PyMC"
                )
        for rv in self.model.observed_RVs:
            if isinstance(rv.owner.op, FlatRV | HalfFlatRV):
                raise InputError(f"the likelihood of {rv.name} is flat, so it is improper")
        if reason := self.why_not("prior draws") or self.why_not("prior and likelihood"):
            raise InputError(reason)
        for variable in self.prior.variables:
            if variable.needs_integrating:
                term = Batched(self._point, [self._factors[variable.name].sum()])
                try:
                    self.prior.refuse_unnormalised(variable, term, self.columns_of[variable.name])
                except InputError as fault:
                    self.custom_prior_fault = str(fault)
                    raise
        return True

    @property
    def constant_se(self) -> float:  # type: ignore[override]
        return self.prior.mass.se

    @property
    def notes(self) -> Sequence[str]:  # type: ignore[override]
        notes, model, mass = [], self.model, self.prior.mass
        if mass.names:
            notes.append(
                f"The transform of {', '.join(mass.names)} leaves {np.exp(mass.log):.3g} of the "
                f"prior, which was normalised: that adds {-mass.log:.3f} to the log evidence."
            )
        if custom := [rv.name for rv in model.observed_RVs if has_custom_logp(model, rv)]:
            notes.append(
                f"The custom logp of {', '.join(custom)} is taken as normalised. A constant that "
                "it leaves out is also missing from the log evidence."
            )
        notes += self.sampler_notes
        made = (each for each in vars(self).values() if isinstance(each, Batched))
        if reason := next((each.why_looped for each in made if each.why_looped), None):
            notes.append(f"The model was evaluated one point at a time, which is slow ({reason}).")
        if model.potentials:
            notes.append(
                f"Potentials count as likelihood ({', '.join(p.name for p in model.potentials)}). "
                "One that is meant as part of the prior leaves the evidence off by its normalising "
                "constant."
            )
        elif not model.observed_RVs:
            notes.append("The model observes nothing, so its log evidence is 0.")
        return tuple(notes)

    @property
    def sampler_notes(self) -> Sequence[str]:  # type: ignore[override]
        return [
            f"The density of pm.LKJCorr in PyMC {pm.__version__} is not the LKJ distribution, so "
            f"its samplers use another prior for {name}. This result has the LKJ prior. PyMC 6.4 "
            "mends the fault."
            for name in sampled_wrongly(self.model)
        ]

    def log_prior_and_likelihood(self, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The prior is normalised where a transform truncates it. Potentials are likelihood."""
        prior, likelihood = _evaluated(self._densities, U)
        return prior - self.prior.mass.log, likelihood

    def log_prior_and_likelihood_with_gradients(
        self, U: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        prior, likelihood, of_prior, of_likelihood = _evaluated(self._with_gradients, U)
        return prior - self.prior.mass.log, likelihood, of_prior, of_likelihood

    def log_density(self, U: np.ndarray) -> np.ndarray:
        return np.add(*self.log_prior_and_likelihood(U))

    def log_density_as_written(self, U: np.ndarray) -> np.ndarray:
        return np.add(*_evaluated(self._densities, self.wrap(U)))

    def log_density_and_gradient(self, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        prior, likelihood, gradient = _evaluated(self._with_gradient, U)
        return prior - self.prior.mass.log + likelihood, gradient

    def gradient(self, U: np.ndarray) -> np.ndarray:
        return self._gradient_alone(np.where(np.isfinite(U), U, 0))[0]

    def draw_prior(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """u ~ p(u), whatever `initval` says.

        A draw that underflows, as half of Gamma(0.001, 0.001) does, stays in as a row with an
        infinite entry and a density of zero: leaving it out would inflate the evidence.
        """
        return self.prior.draw(n, rng)

    def constrain(self, U: np.ndarray) -> Values:
        return dict(zip(self._reported, self._constrained(np.asarray(U, float)), strict=True))

    def unconstrain(self, values: Mapping[str, np.ndarray]) -> np.ndarray:
        flat = [np.reshape(values[p.name], (-1, p.size)) for p in self.parameters]
        return self._unconstrained(np.hstack(flat).astype(float))[0]

    def constrain_jacobian(self, u: np.ndarray, name: str) -> np.ndarray:
        """The value itself is differentiated, so a wrong `log_jac_det` cannot hide."""
        if name not in self._jacobians:
            point, value = self._point, self._reported[name]
            rows = pt.jacobian(value.ravel(), point, disconnected_inputs="ignore", vectorize=True)
            self._jacobians[name] = Steps([point], simplified([rows], "fast_compile"))
        return self._jacobians[name](u)[0]

    def wrap(self, U: np.ndarray) -> np.ndarray:
        wrapped = np.array(U, float)
        for name in self._angles:
            angles = wrapped[..., self.columns_of[name]]
            angles -= 2 * np.pi * np.round(angles / (2 * np.pi))
        return wrapped

    def initial_point(self) -> np.ndarray:
        return self._initial.copy()

    def observed(self) -> Values | None:
        """None if the data can only be in a Potential."""
        seen = self.model.observed_RVs
        if not seen:
            return None if self.model.potentials else {}
        arrays = Steps([], as_written([tensor(_observed(self.model, rv)) for rv in seen]))()
        return {rv.name: x.astype(rv.dtype) for rv, x in zip(seen, arrays, strict=True)}

    def simulate(self, seed: int) -> tuple[Values, Values]:
        return self._simulator(seed)

    def observing(self, data: Values) -> Density:
        self._simulator.observe(data)
        return PyMCDensity(copy_of(self._simulator.model))

    @property
    def single_precision(self) -> bool:  # type: ignore[override]
        # Moving or choosing numbers rounds nothing. PyMC 6.3 chooses between 32-bit constants.
        computed = [
            each
            for each in ancestors(self._model_factors.values())
            if each.owner and not isinstance(each.owner.op, DimShuffle)
            if not isinstance(getattr(each.owner.op, "scalar_op", None), Switch)
        ]
        rounded = (*computed, *self.model.value_vars)
        return any(getattr(each, "dtype", None) in ("float16", "float32") for each in rounded)

    def graphs(self) -> tuple[Graph, dict[str, Graph], dict[str, Graph]]:
        """The flat point; as graphs of it, the unsummed factors of the density, and each value.

        The factors sum to `log_density` + `prior.mass.log`. The data are constants, and nothing is
        rewritten.
        """
        return self._point, self._factors, self._reported

    @cached_property
    def canonical_factors(self) -> dict[str, Graph]:
        factors = canonical(self._point, list(self._factors.values()))
        return dict(zip(self._factors, factors, strict=True))

    @cached_property
    def _factors(self) -> dict[str, Graph]:
        return self._of_point(self._model_factors)

    @cached_property
    @quickly()
    def _model_factors(self) -> dict[str, Graph]:
        """The log density of each variable and Potential, as a graph of the value variables."""
        model = self.model
        variables = [*model.free_RVs, *model.observed_RVs, *model.potentials]
        try:
            with with_explicit_casts(variables):
                terms = model.logp(sum=False) if variables else []
        except (NotImplementedError, RuntimeError) as error:
            raise InputError(f"PyMC has no log density for it ({describe_error(error)})") from error
        factors = {v.name: tensor(term) for v, term in zip(variables, terms, strict=True)}
        for name in self._angles:
            # PyMC lets an angle wind on for ever, and one turn holds all the probability.
            inside = pt.abs(tensor(model.rvs_to_values[model[name]])) <= np.pi
            inside = inside if inside.ndim == factors[name].ndim else inside.all()
            factors[name] = pt.switch(inside, factors[name], -np.inf)
        for name, factor in factors.items():
            factors[name] = with_needed_checks(model, name, factor)
            if collect_default_updates([factor]):
                raise InputError(
                    f"the density of {name} is itself random, as with pm.Minibatch or "
                    "pm.Simulator, so the model has no evidence to compute"
                )
        return factors

    def _parts(self, factors: Mapping[str, Graph]) -> list[Graph]:
        """The log prior and the log likelihood."""
        terms, free = [f.sum() for f in factors.values()], len(self.model.free_RVs)
        return [
            pt.add(np.float64(0), np.float64(0), *part) for part in (terms[:free], terms[free:])
        ]

    @cached_property
    def _stable_parts(self) -> list[Graph]:
        """The same in the form that is differentiated: ours, if that gave PyTensor's values."""
        if self._densities.program:
            return with_short_sums(self._point, self._parts(self.canonical_factors))
        return rewrite_pregrad(self._parts(self._factors))

    @cached_property
    def _gradient(self) -> Graph:
        return self._gradient_of(pt.add(*self._stable_parts))

    @quickly()
    def _gradient_of(self, total: Graph) -> Graph:
        whole = [x for x in ancestors([total]) if getattr(x, "dtype", None) in discrete_dtypes]
        try:
            return pt.grad(total, self._point, whole, disconnected_inputs="ignore")
        except (NotImplementedError, NullTypeGradError) as error:
            reason = f"PyTensor cannot differentiate this one ({describe_error(error)})"
            raise InputError(reason) from error

    @cached_property
    @quickly()
    def _reported(self) -> dict[str, Graph]:
        named = [*self.model.free_RVs, *self.model.deterministics]
        values = self.model.replace_rvs_by_values(named) if named else []
        return self._of_point({x.name: tensor(v) for x, v in zip(named, values, strict=True)})

    @cached_property
    def _angles(self) -> list[str]:
        transforms = self.model.rvs_to_transforms
        return [rv.name for rv in self.model.free_RVs if is_circular(transforms[rv])]

    @cached_property
    def _densities(self) -> Batched:
        written = self._parts(self._factors)
        return Batched(self._point, written, lambda: self._parts(self.canonical_factors))

    @cached_property
    def _with_gradient(self) -> Batched:
        return self._beside_the_parts([self._gradient])

    @cached_property
    def _gradient_alone(self) -> Batched:
        return Batched(
            self._point, [self._gradient], lambda: canonical(self._point, [self._gradient])
        )

    @cached_property
    def _with_gradients(self) -> Batched:
        return self._beside_the_parts(list(map(self._gradient_of, self._stable_parts)))

    def _beside_the_parts(self, gradients: list[Graph]) -> Batched:
        return Batched(
            self._point,
            [*self._parts(self._factors), *gradients],
            lambda: canonical(self._point, [*self._stable_parts, *gradients]),
        )

    @cached_property
    def _constrained(self) -> Batched:
        return Batched(self._point, list(self._reported.values()))

    @cached_property
    def _unconstrained(self) -> Batched:
        model = self.model
        point, parts = split(shapes_of(model.free_RVs), model.free_RVs)
        given = dict(zip(model.free_RVs, parts, strict=True))
        given |= {rv: model.rvs_to_values[rv] for rv in model.observed_RVs}
        return Batched(point, with_data_fixed([replaced(joined(_unconstrained(model)), given)]))

    @cached_property
    def _simulator(self) -> Simulator:
        return Simulator(copy_of(self.model))

    @cached_property
    @quickly()
    def _initial(self) -> np.ndarray:
        """PyMC's own, without the function that it would compile."""
        values = make_initial_point_expression(
            free_rvs=self.model.free_RVs,
            rvs_to_transforms=self.model.rvs_to_transforms,
            initval_strategies=self.model.rvs_to_initial_values,
            return_transformed=True,
        )
        with np.errstate(all="ignore"):
            found = Steps([], simplified(list(map(tensor, values)), "fast_compile"))()
        return np.concatenate([np.empty(0), *map(np.ravel, found)])

    @cached_property
    def _flat(self) -> tuple[Graph, dict[Graph, Graph]]:
        """The flat point, and each value variable as a piece of it.

        Its probes are the initial point and others ever further from it, in valid discrete states.
        """
        rng, start = np.random.default_rng(0), np.nan_to_num(self._initial, posinf=0, neginf=0)
        signs = rng.choice([-1, 1], self.size)
        probes = start + np.outer(_PROBED, signs) * rng.uniform(0.5, 1.5, (len(_PROBED), self.size))
        if (discrete := self.discrete_columns).any():
            probes[:, discrete] = start[discrete]
            with suppress(InputError):
                probes[1:, discrete] = self.prior.draw(len(_PROBED) - 1, rng)[:, discrete]
        point, parts = split(list(self.shapes.values()), self.model.value_vars)
        point.tag.probes = probes
        return point, dict(zip(self.model.value_vars, parts, strict=True))

    @property
    def _point(self) -> Graph:
        return self._flat[0]

    @quickly()
    def _of_point(self, graphs: dict[str, Graph]) -> dict[str, Graph]:
        outputs = graph_replace(list(graphs.values()), self._flat[1], strict=False)
        return dict(zip(graphs, as_written(with_data_fixed(outputs)), strict=True))


def _evaluated(function: Batched, U: np.ndarray) -> list[np.ndarray]:
    """A log density that overflows or is undefined becomes -inf. The other outputs are kept."""
    U = np.asarray(U, float)
    finite = np.isfinite(U).all(axis=1)
    parts = function(U if finite.all() else np.where(finite[:, None], U, 0))
    parts[:2] = (np.where(finite & np.isfinite(x), x, -np.inf) for x in parts[:2])
    function.confirm_highest(U, parts[0] / 2 + parts[1] / 2)
    return parts


def _observed(model: pm.Model, rv: Graph) -> Graph:
    """Data with named dimensions may have them in another order than their variable."""
    data = model.rvs_to_values[rv]
    return data.transpose(*rv.type.dims) if hasattr(data.type, "dims") else data


def _unconstrained(model: pm.Model) -> list[Graph]:
    return [
        rv if (to := model.rvs_to_transforms.get(rv)) is None else to.forward(rv, *rv.owner.inputs)
        for rv in model.free_RVs
    ]
