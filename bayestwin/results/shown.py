"""What every result can do: print itself, and give a table and a figure."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

type VarNames = str | Sequence[str] | None


class Shown:
    # The module of `reports` whose function `document` words this record. It may also have a
    # `brief`, for the short view. A dataclass needs `repr=False` to keep that view.
    _report: ClassVar[str]

    def summary(self, var_names: VarNames = None) -> pd.DataFrame:
        """The result's figures, with a row for each parameter, model or engine.

        Parameters
        ----------
        var_names : str or list of str, optional
            The variables to show, as in ArviZ.

        Returns
        -------
        DataFrame
        """
        return _reports("frames").frame_of(self, var_names)

    def plot(self, var_names: VarNames = None) -> Figure:
        """The result as one figure. For `validate`, the draws under the reference's densities.

        Parameters
        ----------
        var_names : str or list of str, optional
            The variables to show, as in ArviZ. Of a long vector, the worst elements are shown.

        Returns
        -------
        matplotlib.figure.Figure
        """
        return _reports("plots").plot_of(self, var_names)

    def __repr__(self) -> str:
        return _reports("views").as_text(self)

    def _repr_html_(self) -> str:
        return _reports("views").as_html(self)


def _reports(module: str) -> Any:
    # Reports build on records, so a record finds them only once it is asked.
    return import_module(f"bayestwin.reports.{module}")
