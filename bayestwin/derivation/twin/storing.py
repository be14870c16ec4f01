"""A twin as plain data, with the errors that storing it adds."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from bayestwin.derivation.deriving import Derivation
from bayestwin.derivation.twin.dependence import dependence_of
from bayestwin.derivation.twin.origin import origin_of
from bayestwin.derivation.twin.tables import marginal_from, thinned
from bayestwin.integration.marginals import MarginalTable
from bayestwin.results.twin import StoredTwin

if TYPE_CHECKING:
    from bayestwin.derivation.twin.derived import DerivedTwin

# Thinning adds this share to a table's error in a probability, or else the least. That costs a pass
# under 1% of the smallest usual tolerance.
_SHARE, _LEAST = 1 / 8, 2e-4


def stored_form(
    twin: DerivedTwin, derivation: Derivation, tables: Mapping[str, MarginalTable]
) -> StoredTwin:
    result = twin.result
    found = {
        name: thinned(table.distribution, max(_SHARE * table.cdf_error, _LEAST))
        for name, table in tables.items()
    }
    # The test of dependence is fitted to the tables as they will be read.
    marginals = {
        name: marginal_from(knots, result.posterior[name])
        for name, (knots, _) in found.items()
        if name not in twin.constants
    }
    parameters = [each for each in derivation.whole.parameters if each.name in twin.dims]
    return StoredTwin(
        **{key: value for key, value in vars(result).items() if key != "kind"},
        log_evidence_error=twin.log_evidence_error,
        log_evidence_se=twin.log_evidence_se,
        table_error=twin.cdf_error + max((error for _, error in found.values()), default=0.0),
        table_size=twin.effective_size,
        dims=dict(twin.dims),
        deterministics=twin.deterministics,
        elements=tuple(tables),
        tables={name: knots for name, (knots, _) in found.items()},
        dependence=dependence_of(derivation, parameters, marginals),
        origin=twin.origin or origin_of(derivation),
    )
