"""A Bambi model as its author wrote it, and its terms in the variables that it samples."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cached_property
from graphlib import TopologicalSorter

import numpy as np
import pandas as pd

from bayestwin.density.bambi.adapter import BambiDensity
from bayestwin.density.inspection import Node
from bayestwin.density.interface import Values
from bayestwin.density.pymc.adapter import PyMCDensity
from bayestwin.density.pymc.inspection import PyMCInspection

# A likelihood that is put together from pieces, as an ordinal one is, goes by its family's name.
_MACHINERY = re.compile(r"\b(f|join|cumulative_product)\(")


class BambiInspection(PyMCInspection):
    density: BambiDensity

    @cached_property
    def _described(self) -> tuple[list[Node], Values]:
        """The graph gives the priors and the likelihood, and the formula gives the predictors."""
        fitted, written = self.density.fitted, PyMCInspection(PyMCDensity(self.density.written))
        nodes = {node.name: node for node in written.variables()}
        for name, sampled in fitted.sampled_names.items():
            prior = nodes[sampled]
            if sd := fitted.scales.get(name):
                element = sd + f"[{prior.index[-1]}]" * bool(nodes[sd].shape)
                prior = replace(prior, definition=f"Normal(mu=0, sigma={element})", parents=(sd,))
            else:
                at_means = f"{prior.definition}, at the means of the predictors"
                prior = replace(prior, definition=at_means)
            nodes[name] = replace(prior, name=name)
            del nodes[sampled]
        for name, (formula, terms) in fitted.stated.predictors.items():
            if name in nodes:
                parents = tuple(term for term in terms if term in nodes)
                nodes[name] = replace(nodes[name], definition=formula, parents=parents)
        for name, node in nodes.items():
            if node.role == "observed" and _MACHINERY.search(node.definition):
                parents = tuple(each for each in node.parents if nodes[each].role != "input")
                formula = f"{fitted.stated.likelihood}({', '.join(parents)})"
                nodes[name] = replace(node, definition=formula, parents=parents)
        used = {parent for node in nodes.values() for parent in node.parents}
        # In the order of the formula, as far as each can then come after its parents.
        terms = [term for _, own in fitted.stated.predictors.values() for term in own]
        order = TopologicalSorter({n: nodes[n].parents for n in (*terms, *nodes) if n in nodes})
        kept = [nodes[n] for n in order.static_order() if nodes[n].role != "input" or n in used]
        return kept, {name: x for name, x in written.inputs().items() if name in used}

    def statement(self) -> dict[str, str]:
        fitted = self.density.fitted
        automatic = {"Priors that Bambi chose": ", ".join(fitted.automatic)}
        return dict(fitted.stated.headings) | (automatic if fitted.automatic else {})

    def table(self) -> pd.DataFrame:
        return self.density.fitted.stated.table

    def as_in_priors(self, values: Values) -> Values:
        return self.density.sampled(values)

    def replicate(self, values: Values, draws: int, rng: np.random.Generator) -> Values:
        return super().replicate(self.density.sampled(values), draws, rng)

    def log_likelihood(self, values: Values, draws: int) -> Values:
        return super().log_likelihood(self.density.sampled(values), draws)
