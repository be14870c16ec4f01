"""The lectures' worked examples, as one run computed them."""

from dataclasses import dataclass

from bayestwin.results.charts import Chart, TextTable
from bayestwin.results.records import FORMAT_VERSION, Result
from bayestwin.results.shown import Shown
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
class Lectures(Shown):
    """The sections in their order, and the `validation` of all the cases that they name."""

    format_version: int = FORMAT_VERSION
    verdict: Verdict
    sections: tuple[Section, ...]
    validation: Result

    _report = "lectures"
