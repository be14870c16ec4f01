"""`lectures` works through the examples of both lectures, and compares exact with sampled answers.

Each topic is one module with two functions. `cases()` lists the cases that must be sampled, and
`lesson(run)` builds the text, figures and tables from their results. Topics call the public
functions, such as `validate`, as a user would. So this package is a layer above `_api`.
"""

import time
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from bayestwin._api.verb import verb
from bayestwin.execution.progress import progress_to
from bayestwin.execution.state import one_blas_thread
from bayestwin.reports.formats.html import page
from bayestwin.reports.lectures import document
from bayestwin.results.folder import check_out, save
from bayestwin.results.lectures import Lectures, Section
from bayestwin.results.storage import to_json
from bayestwin.results.verdict import worst
from bayestwin.teaching.sampling import sample

_FILES = ("lectures.json", "lectures.html")
# The modules of each lecture's topics, in the order in which the page shows them.
_TOPICS = {
    "Sykacek": "updating betting growth averaging ttest xor erratum phase prediction",
    "Tipping": "decoding least_squares penalty type_two full_posterior ockham",
}


@verb()
@one_blas_thread()
def lectures(
    *,
    seed: int = 0,
    jobs: int = 1,
    out: str | Path | None = None,
    progress: bool = True,
    command: str | None = None,
) -> Lectures:
    """Work through both lectures' examples, and compare the exact p(θ | D) with the sampled one.

    Each example is sampled with `nutpie` and `smc`, and judged as `validate` does.

    Parameters
    ----------
    seed : int
        The seed of the samplers. The data are fixed.
    jobs : int
        The number of worker processes.
    out : path, optional
        The folder for `lectures.html` and `lectures.json`. By default nothing is written.
    progress : bool
        Whether to report progress on standard error.
    command : str, optional
        The command line to show in the report.

    Returns
    -------
    Lectures
        The sections, each with its verdict, and the validation of their cases.

    Examples
    --------
    This takes minutes.

    >>> import bayestwin as bt
    >>> bt.lectures(out="lectures").verdict  # doctest: +SKIP
    'pass'
    """
    check_out(out, _FILES)
    start, sections, show = time.monotonic(), [], progress_to(progress)
    topics = [
        (lecture, name, import_module(f"{__name__}.{name}"))
        for lecture, names in _TOPICS.items()
        for name in names.split()
    ]
    cases = {name: topic.cases() for _, name, topic in topics}
    distinct = {case.name: case for each in cases.values() for case in each}
    with TemporaryDirectory() as folder:
        run = sample(distinct, Path(folder), seed, jobs, show)
        show("Working through the examples.")
        for lecture, name, topic in topics:
            names, lesson = tuple(case.name for case in cases[name]), topic.lesson(run)
            section = Section(
                name=name.replace("_", "-"),
                lecture=lecture,
                verdict=worst([lesson.verdict, *(run.judged(case).verdict for case in names)]),
                cases=names,
                lesson=lesson,
            )
            sections.append(section)
    validation = replace(run.to_keep(), command=command, seconds=round(time.monotonic() - start, 1))
    verdict = worst(section.verdict for section in sections)
    result = Lectures(verdict=verdict, sections=tuple(sections), validation=validation)
    if out is not None:
        save(out, dict(zip(_FILES, (to_json(result), page(document(result))), strict=True)))
    return result
