"""The twin of a derivation, and that of a file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf
from string import Template
from typing import Any

import numpy as np

from bayestwin.density.interface import Parameter
from bayestwin.density.selection import VarNames, chosen_variables, latent_names
from bayestwin.derivation.deriving import Derivation
from bayestwin.derivation.scores import NormalScores, batch_of
from bayestwin.derivation.twin.dependence import StoredScores
from bayestwin.derivation.twin.derived import DerivedTwin
from bayestwin.derivation.twin.figures import errors_of, refined, summary_of
from bayestwin.derivation.twin.origin import origin_of
from bayestwin.derivation.twin.tables import marginal_from
from bayestwin.execution.progress import Progress, no_progress
from bayestwin.integration.integral import REPLICATES, STUDENT, margin
from bayestwin.integration.marginals import MarginalTable
from bayestwin.results.derivation import DerivationResult, Step
from bayestwin.results.twin import StoredTwin
from bayestwin.words import count, listing

# Eight replicates give a 95% bound at 2.4 standard errors.
_BOUND_IN_SES = 2.4
_SCOPE = (
    "The reference is derived from the model's own density, so it judges the engine. A pass shows "
    "that the draws reproduce the model as it is written, on these data and at these settings. It "
    "does not show that the model is the one that you meant, nor rule out a mode that a search "
    "from the prior did not find."
)
# In sds. Reading a table adds about so much to any error.
_SMALLEST_STATED = 1e-4


def twin_of(
    derivation: Derivation,
    var_names: VarNames = None,
    *,
    name: str = "",
    prob: float = 0.95,
    progress: Progress = no_progress,
    to_keep: bool = False,
) -> DerivedTwin:
    """It has no `logpdf`, as the guard has checked the identity.

    A twin `to_keep` goes to the user. So its quantiles are refined, and it remembers its model.
    """
    density, size = derivation.whole, derivation.solution.effective_size
    variables = chosen_variables(density, var_names)
    tables = derivation.marginals(variables, progress)
    tables = refined(derivation, variables, tables, prob) if to_keep else tables
    result = _record(derivation, variables, tables, name, prob)
    varying = {name: t.distribution for name, t in tables.items() if t.distribution.std() != 0}
    constants = {name: t.distribution.mean() for name, t in tables.items() if name not in varying}
    censored = set(latent_names(density).values())
    scope = [_SCOPE, *_on_left_out(result.left_out)]
    scope += [f"It says nothing of dependence, as {name} is censored." for name in censored]
    has_all = not censored and all(each in variables for each in density.parameters)
    cdf_error = derivation.guarded.probability if size else result.cdf_error
    twin = DerivedTwin(
        result=result,
        _tables=tables,
        _source=derivation,
        log_evidence=result.log_evidence,
        log_evidence_error=0.0 if size else margin(derivation.se / STUDENT, REPLICATES),
        log_evidence_se=derivation.se if size else 0.0,
        marginals=varying,
        entries=tuple(tables),
        constants=constants,
        dims={each.name: tuple(each.axes) for each in variables},
        cdf_error=cdf_error,
        score_error=None if size else _score_error(result, cdf_error),
        effective_size=size,
        deterministics=tuple(
            each.name for each in variables if each in density.derived and each.name not in censored
        ),
        free_parameters=result.free_parameters,
        density=density if density.derived and not censored else None,
        origin=origin_of(derivation) if to_keep else None,
        blame="engine",
        scope=" ".join(scope),
        description=_description(result, "derived from the model"),
    )
    if not varying:
        return twin
    scores = _OfColumns(NormalScores(derivation.solution), derivation.density.parameters, constants)
    return replace(twin, sample=derivation.sample, normal_scores=scores if has_all else None)


def twin_from(stored: StoredTwin) -> DerivedTwin:
    result, dependence = stored.result, stored.dependence
    tables = {name: marginal_from(stored.tables[name], s) for name, s in result.posterior.items()}
    varying = {name: table for name, table in tables.items() if table.std() != 0}
    source = f"stored from {result.name or 'a model'} with {count(result.n, 'observed value')}"
    return DerivedTwin(
        result=result,
        _source=stored,
        log_evidence=result.log_evidence,
        log_evidence_error=stored.log_evidence_error,
        log_evidence_se=stored.log_evidence_se,
        marginals=varying,
        entries=tuple(tables),
        constants={name: table.mean() for name, table in tables.items() if name not in varying},
        dims=stored.dims,
        cdf_error=stored.table_error,
        score_error=None if stored.table_size else _score_error(result, stored.table_error),
        effective_size=stored.table_size,
        normal_scores=StoredScores(dependence, varying) if dependence else None,
        scores_effective_size=dependence.effective_size if dependence else None,
        deterministics=stored.deterministics,
        free_parameters=result.free_parameters,
        origin=stored.origin,
        blame="engine",
        scope=" ".join([_SCOPE, *_on_left_out(result.left_out), *_on_dependence(stored, varying)]),
        description=_description(result, source),
    )


def _score_error(result: DerivationResult, cdf_error: float) -> float:
    """From the errors of the moments, which average out the noise that a CDF shows at its worst."""
    errors = [
        _BOUND_IN_SES * error / summary.sd if summary.sd and error is not None else inf
        for name, summary in result.posterior.items()
        if summary.sd != 0
        for error in (result.errors[name].mean, result.errors[name].sd)
    ]
    return min(max(errors, default=0.0) + 4 * (cdf_error - result.cdf_error), 4 * cdf_error)


def _record(
    derivation: Derivation,
    variables: Sequence[Parameter],
    tables: Mapping[str, MarginalTable],
    name: str,
    prob: float,
) -> DerivationResult:
    density, improper = derivation.density, derivation.density.why_not("constants")
    whole, guarded, latent = derivation.whole, derivation.guarded, latent_names(derivation.whole)
    errors = [t.mean_se / sd for t in tables.values() if (sd := t.distribution.std()) > 0]
    cdf_error = max((table.cdf_error for table in tables.values()), default=0.0)
    notes = (f"There is no evidence: {improper}.",) if improper else density.notes
    shapes = {each.name: each.shape for each in (*whole.parameters, *whole.derived)}
    known = {each.name for each in variables} | set(latent)
    left_out = tuple(name for name in shapes if name not in known)
    return DerivationResult(
        name=name,
        n=sum(values.size for values in (density.observed() or {}).values()),
        log_evidence=derivation.log_evidence,
        se=None if improper else derivation.se,
        prob=prob,
        posterior={name: summary_of(each, prob) for name, each in tables.items()},
        errors={name: errors_of(each, prob, guarded) for name, each in tables.items()},
        replicates=derivation.solution.points.replicates,
        mean_error=max(errors, default=0.0),
        cdf_error=cdf_error + guarded.probability,
        proved=derivation.proved,
        effective_size=derivation.effective_size,
        shapes=shapes,
        free_parameters=tuple(latent.get(each.name, each.name) for each in whole.parameters),
        left_out=left_out,
        steps=_worded(derivation.steps, derivation.solution.remainder.structure().proved),
        notes=(*notes, *_on_left_out(left_out)),
    )


def _on_left_out(names: Sequence[str]) -> list[str]:
    return [f"It leaves out {listing(names)}; `var_names` chooses the variables."] * bool(names)


def _on_dependence(stored: StoredTwin, varying: Mapping[str, Any]) -> list[str]:
    """What a twin cannot test without its model."""
    if len(varying) < 2:
        return []
    if not (kept := stored.dependence):
        return ["As it was stored without its model, it says nothing of dependence."]
    stems = {name.partition("[")[0] for name in varying.keys() - set(kept.singles)}
    unseen = [name for name in stored.free_parameters if name in stems]
    untested = [name for name in unseen if name not in kept.averaged]
    return [
        f"As it was stored without its model, it tests dependence by a map that is worth "
        f"{kept.effective_size:,.0f} draws, and not by each parameter's conditional distribution.",
        *[
            f"Of {listing(kept.averaged)} that test sees only averages and a few elements, so it "
            "cannot show a wrong dependence of any other single element."
        ]
        * bool(kept.averaged),
        *[f"It says nothing of the dependence of {listing(untested)}."] * bool(untested),
    ]


def _description(result: DerivationResult, source: str) -> str:
    steps = "; ".join(f"{', '.join(step.variables)} {step.method}" for step in result.steps)
    made = f"{source} ({steps or 'no parameters'})"
    if result.is_weighted:
        return f"A weighted twin with an effective size of {result.effective_size:,.0f}, {made}"
    error = max(result.mean_error, _SMALLEST_STATED)
    return f"An exact twin, {made}, with standard errors of up to {error:.1g} sd in a mean"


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
