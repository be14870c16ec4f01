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


@dataclass(frozen=True, kw_only=True, repr=False)
class Lectures(Shown):
    """The worked examples, as `lectures` returns them.

    Attributes
    ----------
    verdict : str
        The worst of the sections' verdicts.
    sections : tuple
        In their order, each with its `name`, `lecture`, `verdict` and `lesson`.
    validation : Result
        The checks of all the cases that the sections name.
    format_version : int

    Examples
    --------
    It takes a few minutes to work them all.

    >>> import bayestwin as bt
    >>> [section.name for section in bt.lectures().sections]  # doctest: +SKIP
    """

    format_version: int = FORMAT_VERSION
    verdict: Verdict
    sections: tuple[Section, ...]
    validation: Result

    _report = "lectures"
