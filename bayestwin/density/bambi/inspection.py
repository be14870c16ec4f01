"""A Bambi model as its author wrote it, and its terms in the variables that it samples."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayestwin.density.bambi.adapter import BambiDensity
from bayestwin.density.inspection import Node
from bayestwin.density.interface import Values
from bayestwin.density.pymc.adapter import PyMCDensity
from bayestwin.density.pymc.inspection import PyMCInspection

# A longer likelihood is the machinery of its family, as for an ordinal one.
_LONGEST_LIKELIHOOD = 110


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
            # It takes the place of the sampled variable, which comes after its parents.
            del nodes[name]
            nodes[sampled] = replace(prior, name=name)
        nodes = {node.name: node for node in nodes.values()}
        for name, (formula, terms) in fitted.stated.predictors.items():
            if name in nodes:
                parents = tuple(term for term in terms if term in nodes)
                nodes[name] = replace(nodes[name], definition=formula, parents=parents)
        for name, node in nodes.items():
            is_long = len(node.definition) > _LONGEST_LIKELIHOOD or "f(" in node.definition
            if node.role == "observed" and is_long:
                parents = tuple(each for each in node.parents if nodes[each].role != "input")
                formula = f"{fitted.stated.likelihood}({', '.join(parents)})"
                nodes[name] = replace(node, definition=formula, parents=parents)
        used = {parent for node in nodes.values() for parent in node.parents}
        kept = [node for node in nodes.values() if node.role != "input" or node.name in used]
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
