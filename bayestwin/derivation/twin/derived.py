"""The twin as an object: a `Reference` with its figures, its plot and its file."""

from __future__ import annotations

import pickle
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bayestwin.density.selection import VarNames, chosen_variables, names_of
from bayestwin.derivation.deriving import Derivation
from bayestwin.derivation.twin.figures import errors_of, refined, summary_of
from bayestwin.derivation.twin.storing import stored_form
from bayestwin.errors import InputError
from bayestwin.execution.packing import to_bytes
from bayestwin.execution.state import restoring_state
from bayestwin.integration.marginals import MarginalTable
from bayestwin.reference import Reference
from bayestwin.results.derivation import DerivationResult, Step
from bayestwin.results.fit import ParameterSummary
from bayestwin.results.folder import save
from bayestwin.results.storage import to_json_rows
from bayestwin.results.twin import TWIN_FILE, StoredTwin

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_OF_RESULT = {each.name for each in fields(DerivationResult)}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DerivedTwin(Reference):
    """A `Reference` that `derive` made, with its summary and its derivation.

    A pickled twin keeps its model, and so all that it can do. One that `load` read from a file has
    no model, and so cannot `sample`.

    Attributes
    ----------
    result : DerivationResult
        What the command prints. Its attributes, such as `se` and `steps`, are the twin's too.
    posterior : dict
        The `mean`, `sd`, `lower` and `upper` of each element. Under the name of a vector or a
        matrix these are arrays. A variable that was left out is tabulated when it is asked for.

    Examples
    --------
    >>> import pymc as pm
    >>> import bayestwin as bt
    >>> with pm.Model() as model:
    ...     y = pm.Normal("y", pm.Normal("mu", shape=3), observed=[1.0, 2.0, 5.0])
    >>> twin = bt.derive(model)
    >>> twin.posterior["mu"].mean.round(2)
    array([0.5, 1. , 2.5])
    >>> twin.sample(100, chains=2, seed=0).posterior["mu"].shape
    (2, 100, 3)
    """

    result: DerivationResult
    _tables: Mapping[str, MarginalTable] = field(default_factory=dict)
    _source: Derivation | StoredTwin

    @property
    def se(self) -> float | None:
        return self.result.se

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.result.steps

    @property
    def is_exact(self) -> bool:
        return not self.result.is_weighted

    @property
    def weighted_size(self) -> float | None:
        return self.result.effective_size

    def cdf_error_of(self, name: str) -> float:
        """The bound on the error of one entry's CDF, which is at most `cdf_error`."""
        if self.effective_size or name not in self._tables:
            return self.cdf_error
        return self._error_of_rules + self._tables[name].cdf_error

    @cached_property
    def _error_of_rules(self) -> float:
        return max(self.cdf_error - max(each.cdf_error for each in self._tables.values()), 0.0)

    @cached_property
    def posterior(self) -> dict[str, ParameterSummary]:
        return _Posterior(self)

    def summary(self, var_names: VarNames = None) -> pd.DataFrame:
        """The `mean`, `sd`, `lower` and `upper` of each element, at their full precision.

        Parameters
        ----------
        var_names : str or list of str, optional
            The variables to show, as in ArviZ.

        Returns
        -------
        DataFrame
        """
        return self.having(var_names).result.summary(var_names)

    def plot(self, draws: Any = None, var_names: VarNames = None) -> Figure:
        """The marginal densities with their means and intervals, and the draws over them.

        Parameters
        ----------
        draws : DataTree, dict or path, optional
            A fit, as `validate` takes it.
        var_names : str or list of str, optional
            The variables or elements to show. By default they are at most 12 elements, from as
            many variables as there is room for.

        Returns
        -------
        matplotlib.figure.Figure
        """
        # Reading a fit and drawing both build on the twin, so it finds them only once it is asked.
        plot = import_module("bayestwin._api.twin_plot").plot_twin
        figure: Figure = plot(self.having(var_names), draws, var_names)
        return figure

    def save(self, path: str | Path) -> Path:
        """Write the twin as one JSON file, which `load` and `validate` read without the model.

        Parameters
        ----------
        path : str or Path
            The file, or a folder in which to write ``twin.json``. A file that bayestwin did not
            write is never replaced.

        Returns
        -------
        Path
            The file.
        """
        file = Path(path).expanduser()
        file = file / TWIN_FILE if file.is_dir() else file
        save(file.parent, {file.name: to_json_rows(self.stored).encode()})
        return file

    @cached_property
    def stored(self) -> StoredTwin:
        """What `save` writes."""
        if isinstance(self._source, StoredTwin):
            return self._source
        with restoring_state():
            return stored_form(self, self._source, self._tables)

    def having(self, var_names: VarNames) -> DerivedTwin:
        """The twin, with figures and marginals for any of these variables that it left out."""
        asked = [name for name in names_of(var_names) or () if name not in self.result.posterior]
        wanted = {*asked, *(name.partition("[")[0] for name in asked)} & set(self.result.left_out)
        if not wanted:
            return self
        if isinstance(derivation := self._source, StoredTwin):
            raise InputError(
                f"this twin was stored without {min(wanted)}; name it in `var_names` of `derive`"
            )
        tables: dict[str, MarginalTable] = {}
        for each in chosen_variables(derivation.whole, sorted(wanted)):
            if each.name not in self._later:
                with restoring_state():
                    first = derivation.marginals([each])
                    self._later[each.name] = refined(derivation, [each], first, self.result.prob)
            tables |= self._later[each.name]
        result = self.result
        figures = {name: summary_of(table, result.prob) for name, table in tables.items()}
        errors = {name: errors_of(t, result.prob, derivation.guarded) for name, t in tables.items()}
        varying = {name: t.distribution for name, t in tables.items() if figures[name].sd != 0}
        return replace(
            self,
            result=replace(
                result, posterior=result.posterior | figures, errors=result.errors | errors
            ),
            marginals={**self.marginals, **varying},
            entries=(*self.entries, *tables),
        )

    @cached_property
    def _later(self) -> dict[str, dict[str, MarginalTable]]:
        return {}

    def __getattr__(self, name: str) -> Any:
        if name in _OF_RESULT:
            return getattr(self.result, name)
        return object.__getattribute__(self, name)

    def __reduce__(self) -> tuple[Any, ...]:
        # A model's graph holds functions that plain pickle cannot find by name.
        state = {each.name: getattr(self, each.name) for each in fields(self)}
        return _unpickled, (to_bytes(state),)

    def __repr__(self) -> str:
        return repr(self.result)

    def _repr_html_(self) -> str:
        return self.result._repr_html_()


def _unpickled(state: bytes) -> DerivedTwin:
    return DerivedTwin(**pickle.loads(state))


class _Posterior(dict[str, ParameterSummary]):
    """Its keys are the elements that were tabulated at once. It finds the rest when asked."""

    def __init__(self, twin: DerivedTwin) -> None:
        super().__init__(twin.result.posterior)
        self._twin = twin

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def __missing__(self, name: str) -> ParameterSummary:
        result = self._twin.having(name).result if isinstance(name, str) else self._twin.result
        # ArviZ puts a space after each comma of an index.
        for spelling in (name, str(name).replace(", ", ",")):
            if spelling in result.posterior:
                return result.posterior[spelling]
        if name not in result.shapes:
            raise KeyError(name)
        rows = [vars(each) for key, each in result.posterior.items() if key.startswith(f"{name}[")]
        arrays: dict[str, Any] = {
            figure.name: np.array([row[figure.name] for row in rows], float).reshape(
                result.shapes[name]
            )
            for figure in fields(ParameterSummary)
        }
        return ParameterSummary(**arrays)
