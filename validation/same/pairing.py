"""The parameters of one model, the target, as functions of those of the other, the source."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from bayestwin.density.interface import Density, Parameter, Values
from bayestwin.density.matching import FitVariable, select
from bayestwin.errors import InputError, unknown_name
from bayestwin.validation.model_density import variables_in


class Pairing:
    """`found` are the target's parameters that the source gives. `faults` says why others are not.

    `mapping` says where the target's parameters are among the source's variables.
    """

    def __init__(
        self, source: Density, target: Density, mapping: Mapping[str, str], source_is_a: bool
    ) -> None:
        self.source, self.target, self.source_is_a = source, target, source_is_a
        self._mapping = mapping
        self.faults: dict[str, str] = {}
        variables = self.variables(source.initial_point()[None])
        for each in target.parameters:
            try:
                self.selected(variables, each)
            except InputError as error:
                self.faults[each.name] = str(error).replace("the reference", self.target_name)
        self.found = [each for each in target.parameters if each.name not in self.faults]

    @property
    def source_name(self) -> str:
        return "A" if self.source_is_a else "B"

    @property
    def target_name(self) -> str:
        return "B" if self.source_is_a else "A"

    def values(self, U: np.ndarray) -> Values:
        """The `found` parameters at the source's points."""
        variables = self.variables(U)
        return {each.name: self.selected(variables, each) for each in self.found}

    def __call__(self, U: np.ndarray) -> np.ndarray:
        """The target's unconstrained points."""
        return self.target.unconstrain(self.values(U))

    def in_a(self, name: str, u: np.ndarray) -> list[str]:
        """A's names for a parameter of the source: its partner, or those that it moves at u."""
        if self.source_is_a:
            return [name]
        if partners := [p.name for p in self.found if self.partner_of(p.name) == name]:
            return partners
        values = self.values(np.array([u, u + 1e-3 * columns_by_name(self.source)[name]]))
        return [each for each, x in values.items() if (x[0] != x[1]).any()] or [name]

    def partner_of(self, name: str) -> str:
        """The source's name, or expression, for a parameter of the target."""
        return self._mapping.get(name, name)

    def variables(self, U: np.ndarray) -> dict[str, FitVariable]:
        return variables_in(self.source, self.source.constrain(U))

    def selected(self, variables: Mapping[str, FitVariable], parameter: Parameter) -> np.ndarray:
        own = {k: text for k, text in self._mapping.items() if _stem(k) == parameter.name}
        rows = select(variables, parameter.elements, own, np)
        return np.asarray(rows, float).reshape(-1, *parameter.shape)


def pairings_of(a: Density, b: Density, mapping: Mapping[str, str]) -> list[Pairing]:
    """The directions that `mapping` allows, with A as the source first.

    An entry is NAME=EXPRESSION, with a name of A if A has it, and otherwise one of B. One that
    only renames serves in both directions.
    """
    in_a, in_b = _names(a), _names(b)
    of_a: dict[str, str] = {}
    of_b: dict[str, str] = {}
    is_reversible = True
    for name, text in mapping.items():
        if name not in in_a | in_b:
            raise unknown_name(
                "variable to map", name, sorted(n for n in in_a | in_b if n == _stem(n))
            )
        is_as = name in in_a and not (name in in_b and text in in_a - in_b)
        own, other, others_names = (of_a, of_b, in_b) if is_as else (of_b, of_a, in_a)
        own[name] = text
        if text in others_names:
            other[text] = name
        # Matched by its name alone, the parameter would be paired against the user's word.
        is_reversible &= text in others_names or not (is_as and name in in_b)
    forward = [Pairing(a, b, of_b, source_is_a=True)] if is_reversible else []
    if forward and not forward[0].faults and a.size == b.size:
        return forward
    return [*forward, Pairing(b, a, of_a, source_is_a=False)]


def columns_by_name(density: Density) -> dict[str, np.ndarray]:
    """For each parameter, which columns of the unconstrained points are its own."""
    owner = np.repeat(range(len(density.parameters)), density.widths)
    return {each.name: owner == at for at, each in enumerate(density.parameters)}


def _names(density: Density) -> set[str]:
    variables = (*density.parameters, *density.derived)
    return {name for each in variables for name in (each.name, *each.elements)}


def _stem(name: str) -> str:
    return name.partition("[")[0]
