"""The lectures' worked examples, as one run computed them."""

from dataclasses import dataclass
from importlib import import_module

from bayestwin.results.charts import Chart, TextTable
from bayestwin.results.records import FORMAT_VERSION, Result
from bayestwin.results.verdict import Verdict


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """The `question` and its model come before the figures, and the `answer` after them.

    `math` is lines of LaTeX. `verdict` is on what the lesson sampled apart from its cases.
    """

    title: str
    question: str
    math: tuple[str, ...]
    charts: tuple[Chart, ...]
    tables: tuple[TextTable, ...] = ()
    answer: str
    verdict: Verdict = "pass"


@dataclass(frozen=True, kw_only=True)
class Section:
    """A lesson from one `lecture`. Its `verdict` is the worst of the lesson's and its `cases`'."""

    name: str
    lecture: str
    verdict: Verdict
    cases: tuple[str, ...]
    lesson: Lesson


@dataclass(frozen=True, kw_only=True)
class Lectures:
    """The sections in their order, and the `validation` of all the cases that they name."""

    format_version: int = FORMAT_VERSION
    verdict: Verdict
    sections: tuple[Section, ...]
    validation: Result

    def _repr_html_(self) -> str:
        # Reports build on records, so a record finds them only once a notebook asks.
        return import_module("bayestwin.reports.lectures").render_contents(self)
