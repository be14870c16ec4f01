"""How a record shows in a notebook."""

from importlib import import_module
from typing import ClassVar


class Shown:
    # The module of `reports` whose `for_notebook` draws it.
    _report: ClassVar[str]

    def _repr_html_(self) -> str:
        # Reports build on records, so a record finds them only once a notebook asks.
        return import_module(f"bayestwin.reports.{self._report}").for_notebook(self)
