"""What the author of a Bambi model wrote, which its PyMC model no longer shows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

_INVERSE_LINKS = {
    "identity": "{}",
    "log": "exp({})",
    "logit": "logistic({})",
    "inverse": "1 / ({})",
    "softmax": "softmax({})",
}


@dataclass(frozen=True, eq=False)
class Statement:
    """`headings` are the formula, the family and the link, and `table` has the columns in use.

    `predictors` has the formula and the terms of each parameter of the `likelihood` that has one.
    """

    headings: Mapping[str, str]
    likelihood: str
    predictors: Mapping[str, tuple[str, Sequence[str]]]
    table: pd.DataFrame


def statement_of(model: Any, parts: Sequence[Any]) -> Statement:
    """`parts` are the model's components that have a formula."""
    from bambi.utils import get_aliased_name as name_of

    links = {name_of(part): model.family.link[part.name].name for part in parts}
    predictors = {}
    for part, (name, link) in zip(parts, links.items(), strict=True):
        terms = [name_of(term) for term in part.terms.values()]
        total = " + ".join(f"({term})" if "|" in term else term for term in terms) or "0"
        if cuts := model.marginal_parameters.get("threshold"):
            # An ordinal family sets the predictor against each threshold.
            total, terms = f"{name_of(cuts)}[j] − ({total})", [*terms, name_of(cuts)]
        predictors[name] = _INVERSE_LINKS.get(link, f"inverse_{link}({{}})").format(total), terms
    used = {name for part in parts for name in part.design.model.var_names}
    groups = {
        name
        for part in parts
        for term in part.group_specific_terms.values()
        for name in term.term.factor.var_names
    }
    table = model.data[[name for name in model.data if name in used]].dropna()
    return Statement(
        headings={
            "Formula": "; ".join(model.formula.get_all_formulas()),
            "Family": model.family.name,
            "Link": ", ".join(f"{link} for {name}" for name, link in links.items()),
        },
        likelihood=model.family.likelihood.name,
        predictors=predictors,
        table=table.astype(dict.fromkeys(groups.intersection(table), "category")),
    )
