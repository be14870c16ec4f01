"""A derivation as the `Reference` that judges a model's draws."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isfinite
from string import Template
from typing import Any

import numpy as np

from bayestwin.density.interface import Parameter
from bayestwin.density.selection import VarNames, chosen_variables, latent_names
from bayestwin.derivation.deriving import Derivation
from bayestwin.derivation.scores import NormalScores, batch_of
from bayestwin.execution.progress import Progress, no_progress
from bayestwin.integration.integral import REPLICATES, STUDENT, margin
from bayestwin.integration.marginals import MarginalTable
from bayestwin.reference import Reference
from bayestwin.results.derivation import DerivationResult, Step
from bayestwin.results.fit import ParameterSummary
from bayestwin.words import count, listing

_SCOPE = (
    "The reference is derived from the model's own density, so it judges the engine. A pass shows "
    "that the draws reproduce the model as it is written, on these data and at these settings. It "
    "does not show that the model is the one that you meant, nor rule out a mode that a search "
    "from the prior did not find."
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DerivedTwin(Reference):
    """A `Reference` that `derive` made, with its summary and its derivation.

    Attributes
    ----------
    result : DerivationResult
        What the command prints, and what `report` takes.
    se, posterior, steps
        Those of `result`.

    Examples
    --------
    >>> import pymc as pm
    >>> import bayestwin as bt
    >>> with pm.Model() as model:
    ...     y = pm.Normal("y", pm.Normal("mu"), observed=[1.0, 2.0, 5.0])
    >>> twin = bt.derive(model)
    >>> twin.sample(100, chains=2, seed=0).posterior["mu"].shape
    (2, 100)
    """

    result: DerivationResult
    _derivation: Derivation | None = None

    @property
    def se(self) -> float | None:
        return self.result.se

    @property
    def posterior(self) -> dict[str, ParameterSummary]:
        return self._summaries

    @cached_property
    def _summaries(self) -> _Summaries:
        return _Summaries(self.result, self._derivation)

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.result.steps

    def __str__(self) -> str:
        return "\n".join(step.description for step in self.steps)

    def _repr_html_(self) -> str:
        return self.result._repr_html_()


class _Summaries(dict[str, ParameterSummary]):
    """A variable that was left out is tabulated when one of its elements is asked for."""

    def __init__(self, result: DerivationResult, derivation: Derivation | None) -> None:
        super().__init__(result.posterior)
        self._prob, self._derivation = result.prob, derivation

    def __missing__(self, name: str) -> ParameterSummary:
        if derivation := self._derivation:
            for each in (*derivation.whole.parameters, *derivation.whole.derived):
                if name.startswith(each.name) and name in each.elements:
                    tables = derivation.marginals([each]).items()
                    self.update({own: _summary(t.distribution, self._prob) for own, t in tables})
                    return self[name]
        raise KeyError(name)


def twin_of(
    derivation: Derivation,
    var_names: VarNames = None,
    *,
    name: str = "",
    prob: float = 0.95,
    progress: Progress = no_progress,
) -> DerivedTwin:
    """It has no `logpdf`, as the guard has checked the identity."""
    density, size = derivation.whole, derivation.solution.effective_size
    variables = chosen_variables(density, var_names)
    tables = derivation.marginals(variables, progress)
    result = _record(derivation, tables, _left_out(derivation, variables), name, prob)
    varying = {name: t.distribution for name, t in tables.items() if t.distribution.std() != 0}
    constants = {name: t.distribution.mean() for name, t in tables.items() if name not in varying}
    censored = set(latent_names(density).values())
    scope = [_SCOPE, *_left_out(derivation, variables)]
    scope += [f"It says nothing of dependence, as {name} is censored." for name in censored]
    has_all = not censored and all(each in variables for each in density.parameters)
    twin = DerivedTwin(
        result=result,
        _derivation=derivation,
        log_evidence=result.log_evidence,
        log_evidence_error=0 if size else margin(derivation.se / STUDENT, REPLICATES),
        log_evidence_se=derivation.se if size else 0,
        marginals=varying,
        entries=tuple(tables),
        constants=constants,
        dims={each.name: tuple(each.axes) for each in variables},
        cdf_error=derivation.guarded.probability if size else result.cdf_error,
        effective_size=size,
        deterministics=tuple(
            {each.name for each in density.derived if each in variables} - censored
        ),
        density=density if density.derived and not censored else None,
        blame="engine",
        scope=" ".join(scope),
        description=_description(result, size),
    )
    if not varying:
        return twin
    scores = _OfColumns(NormalScores(derivation.solution), derivation.density.parameters, constants)
    return replace(twin, sample=derivation.sample, normal_scores=scores if has_all else None)


def _record(
    derivation: Derivation,
    tables: Mapping[str, MarginalTable],
    left_out: list[str],
    name: str,
    prob: float,
) -> DerivationResult:
    density, improper = derivation.density, derivation.density.why_not("constants")
    errors = [t.mean_se / sd for t in tables.values() if (sd := t.distribution.std()) > 0]
    cdf_error = max((table.cdf_error for table in tables.values()), default=0.0)
    notes = (f"There is no evidence: {improper}.",) if improper else density.notes
    return DerivationResult(
        name=name,
        n=sum(values.size for values in (density.observed() or {}).values()),
        log_evidence=derivation.log_evidence,
        se=None if improper else derivation.se,
        prob=prob,
        posterior={name: _summary(each.distribution, prob) for name, each in tables.items()},
        mean_error=max(errors, default=0.0),
        cdf_error=cdf_error + derivation.guarded.probability,
        proved=derivation.proved,
        effective_size=derivation.solution.effective_size or derivation.guarded.effective_size,
        steps=_worded(derivation.steps, derivation.solution.remainder.structure().proved),
        notes=(*notes, *left_out),
    )


def _summary(marginal: Any, prob: float) -> ParameterSummary:
    figures = marginal.mean(), marginal.std(), *marginal.ppf([(1 - prob) / 2, (1 + prob) / 2])
    mean, sd, lower, upper = (float(each) if isfinite(each) else None for each in figures)
    return ParameterSummary(mean=mean, sd=sd, lower=lower, upper=upper)


def _left_out(derivation: Derivation, variables: Sequence[Parameter]) -> list[str]:
    """A sentence on the variables that have no marginals here, if there are any."""
    whole = derivation.whole
    known = {each.name for each in variables} | set(latent_names(whole))
    others = [v.name for v in (*whole.parameters, *whole.derived) if v.name not in known]
    return [f"It leaves out {listing(others)}; `var_names` chooses the variables."] * bool(others)


def _description(result: DerivationResult, size: float | None) -> str:
    steps = "; ".join(f"{', '.join(step.variables)} {step.method}" for step in result.steps)
    start = f"Derived from the model ({steps or 'no parameters'})"
    if size:
        return f"{start}, as weighted draws with an effective size of {size:,.0f}"
    return f"{start}, good to {result.cdf_error:.1g} in a probability"


def _worded(steps: Sequence[Step], is_proved: bool) -> tuple[Step, ...]:
    """Step k takes the density f of the step before, and removes its variables x from it.

    φ stands for all the variables that later steps take.
    """
    found = []
    for at, step in enumerate(steps, 1):
        rest = r", \varphi" * (at < len(steps))
        description = Template(step.description).substitute(
            variables=listing(step.variables),
            dimensions=count(step.dimensions, "dimension"),
            groups=count(step.groups, "independent group"),
            points=f"{step.points:,}",
            starts=f"{step.starts:,}",
            shown="as the graph proves" if is_proved else "as probes of the gradient suggest",
        )
        formula = Template(step.formula).substitute(
            before=f"f_{{{at - 1}}}(x{rest})" if at > 1 else f"p(x{rest}, D)",
            after=rf"f_{{{at}}}(\varphi)" if rest else "p(D)",
            rest=rest,
        )
        found.append(replace(step, description=description, formula=formula))
    return tuple(found)


@dataclass(frozen=True, eq=False)
class _OfColumns:
    """Scores of the variables that the checks make of the judged columns.

    These lack their constant entries, such as a correlation's diagonal, and hold scalars that are
    named b[0] and b[1] as one vector b.
    """

    scores: NormalScores
    parameters: Sequence[Parameter]
    constants: Mapping[str, float]

    def __call__(self, values: Mapping[str, Any]) -> dict[str, np.ndarray]:
        whole, taken = dict(values), dict.fromkeys(values, 0)
        for each in self.parameters:
            stem = each.name.partition("[")[0]
            if stem in values and each.name not in (*values, *self.constants) and not each.shape:
                whole[each.name], taken[stem] = values[stem][..., taken[stem]], taken[stem] + 1
        batch: tuple[int, ...] = ()
        for each in sorted(self.parameters, key=lambda each: each.name not in whole):
            fixed = np.array([self.constants.get(name, np.nan) for name in each.elements])
            varies = np.isnan(fixed)
            if each.name in whole:
                given = np.asarray(whole[each.name])
                if not varies.all() and given.shape[-1:] == (varies.sum(),):
                    whole[each.name] = np.tile(fixed, (*given.shape[:-1], 1))
                    whole[each.name][..., varies] = given
                batch = batch or batch_of(each, np.shape(whole[each.name]))
            elif not varies.any():
                whole[each.name] = np.broadcast_to(fixed.reshape(each.shape), batch + each.shape)
        return self.scores(whole)
