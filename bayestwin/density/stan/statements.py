"""Which statements of a Stan program are prior, and which are likelihood.

A density is likelihood if its variate is computed from no parameter, and prior if from no data. A
distribution function goes with the density that it truncates or censors. A term that is written by
hand is likelihood if it uses the observed data, and prior if it uses parameters and no data.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal

from bayestwin.density.stan.flow import Call, CallId, Flow, Key, Value, joined

# A doubtful term counts as prior if it leaves the prior normalised, since the evidence is then the
# same whatever the term is. A mixed one is a plain sum of prior and likelihood.
type Role = Literal["prior", "likelihood", "mixed", "doubtful", "unclassed"]

UNBOUNDED = ("Identity", "Offset", "Multiplier", "OffsetMultiplier")


class Statements:
    """`roles` has the role of each statement that adds to the target, by its number.

    `priors` and `likelihoods` are the calls in each part. `observed` are the data in the variates
    of the likelihood, and `imputed` the parameters that stand among them for missing values.
    """

    def __init__(self, flow: Flow) -> None:
        self.flow, self.parameters = flow, flow.declared["parametersblock"]
        used = {at: flow.calls[at] for term in flow.terms.values() for at in term.calls}
        densities = {at: call for at, call in used.items() if call.is_density}
        variates = joined(c.variate for c in densities.values() if not c.variate.data)
        self._with_density = variates.parameters
        self._of_calls = {at: self._role_of_density(call) for at, call in densities.items()}
        seen = joined(c.variate for at, c in densities.items() if self._is(at, "likelihood"))
        self.observed = seen.data
        self.imputed = seen.parameters - self._with_density
        self._has_likelihood = "likelihood" in self._of_calls.values()
        self._of_calls |= {at: self._role_of_cut(at, densities) for at in used.keys() - densities}

        self.roles: dict[int, Role] = {}
        self._terms: dict[int, Value] = {}
        for (number, _), term in flow.terms.items():
            role = "prior" if number in flow.jacobians else self._role_of_term(term)
            # A function may be called for the prior in one place and for the data in another.
            self.roles[number] = role if self.roles.get(number, role) == role else "unclassed"
            self._terms[number] = self._terms.get(number, Value()) | term
        of_data = {at for term in self.terms("likelihood").values() for at in term.calls}
        of_data |= {at for at in used if self._is(at, "likelihood")}
        self.likelihoods = {at: used[at] for at in of_data}
        self.priors = dict(self._with_inner(used.keys() - of_data))
        for number, term in self.terms("mixed").items():
            if any(used[at].key not in self.only_likelihood for at in term.calls & of_data):
                self.roles[number] = "unclassed"

    def terms(self, *roles: Role) -> dict[int, Value]:
        return {n: term for n, term in self._terms.items() if self.roles[n] in roles}

    @cached_property
    def only_likelihood(self) -> set[Key]:
        """The calls that serve the likelihood and nothing else."""
        return {c.key for c in self.likelihoods.values()} - {c.key for c in self.priors.values()}

    @cached_property
    def by_hand(self) -> dict[int, frozenset[str]]:
        """The parameters in those terms of the prior that are not in a density."""
        terms = self.terms("prior", "doubtful")
        return {number: term.parameters for number, term in terms.items() if term.parameters}

    @cached_property
    def bent(self) -> frozenset[CallId]:
        """The calls that are not simply added to the target."""
        bodies = (call.body for call in self.priors.values() if call.body)
        bent = (joined(self._terms.values()) | joined(bodies)).bent
        return frozenset(at for at, _ in self._with_inner(bent))

    @cached_property
    def likelihood_by_hand(self) -> list[int]:
        """The statements of the likelihood with a term that is none of Stan's own densities."""
        found = []
        for number, term in self.terms("likelihood").items():
            calls = [call for _, call in self._with_inner(term.calls)]
            bodies = [call.body for call in calls if call.body]
            if any(not each.calls for each in (term, *bodies)):
                found.append(number)
        return found

    def _with_inner(self, calls: Iterable[CallId]) -> Iterator[tuple[CallId, Call]]:
        for at in calls:
            yield at, (call := self.flow.calls[at])
            yield from self._with_inner(call.body.calls if call.body else ())

    def _is(self, call: CallId, role: Role) -> bool:
        return self._of_calls[call] == role

    def _role_of_density(self, call: Call) -> Role:
        variate = call.variate
        inner = (each for _, each in self._with_inner(call.body.calls if call.body else ()))
        of_parameters = (c for c in inner if c.variate.parameters and c.variate.forms == {"copy"})
        if not variate.parameters and any(
            c.is_density and not c.variate.data for c in of_parameters
        ):
            # A user's density of the data has a prior within it.
            return "unclassed"
        if not (variate.parameters and variate.data):
            return "prior" if variate.parameters else "likelihood"
        if variate.forms == {"residual"} and variate.parameters <= self._with_density:
            return "likelihood"
        is_free = all(self.parameters[name].transform in UNBOUNDED for name in variate.parameters)
        return "likelihood" if variate.forms == {"copy"} and is_free else "doubtful"

    def _role_of_cut(self, at: CallId, densities: dict[CallId, Call]) -> Role:
        """That of the densities of its family with the same arguments, or else of its statement."""
        cut = self.flow.calls[at]

        def sources(call: Call) -> tuple[str, frozenset[str], frozenset[str]]:
            return call.family, call.arguments.parameters, call.arguments.data

        alike = {
            self._of_calls[k] for k, call in densities.items() if sources(call) == sources(cut)
        }
        beside = {self._of_calls[k] for k, call in densities.items() if call.key[0] == cut.key[0]}
        for roles in (alike & beside, alike, beside):
            if len(roles) == 1:
                return roles.pop()
        if cut.arguments.parameters and not cut.variate.parameters:
            # Were it a prior's after all, that prior would be found to be cut, and be refused.
            return "likelihood"
        return self._role_by_hand(cut.inputs, is_cut=True)

    def _role_of_term(self, term: Value) -> Role:
        roles = {self._of_calls[at] for at in term.calls}
        if term.reads_target or "unclassed" in roles:
            return "unclassed"
        if not roles:
            return self._role_by_hand(term)
        if roles == {"likelihood"}:
            return "likelihood"
        if "likelihood" in roles:
            is_sum = not any(self._is(at, "likelihood") for at in term.bent)
            is_plain = is_sum and not (term.parameters or term.data & self.observed)
            return "mixed" if is_plain and "doubtful" not in roles else "unclassed"
        uses_data = (term.parameters and (term.data or term.steering)) or term.data & self.observed
        return "doubtful" if "doubtful" in roles or uses_data else "prior"

    def _role_by_hand(self, term: Value, is_cut: bool = False) -> Role:
        if (term.data | term.steering) & self.observed:
            return "likelihood"
        is_prior = (term.parameters or is_cut) and not (term.data or term.steering)
        return "prior" if is_prior and self._has_likelihood else "doubtful"
