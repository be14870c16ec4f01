"""`report`: render a result."""

from pathlib import Path
from typing import Any

from bayestwin._api.verb import verb
from bayestwin.errors import InputError
from bayestwin.results.folder import save
from bayestwin.results.kinds import kind_of_record
from bayestwin.results.storage import to_json, to_json_rows
from bayestwin.results.twin import TWIN_FILE


@verb()
def report(result: Any, out: str | Path, *, format: str = "html") -> Path:
    """Write a result as JSON, and beside it as a report.

    All files are written or none, and a file that bayestwin did not write is never replaced.

    Parameters
    ----------
    result
        What `load` returned, or a verb such as `validate`, `evidence`, `fit` or `audit`. A twin is
        also saved, as ``twin.json``.
    out : str or Path
        The folder to write to. It is made if it does not exist.
    format : {"html", "markdown", "latex"}
        ``report.html`` is one file that opens offline; a run of `validate` or `sbc` also gets
        ``summary.md`` and ``junit.xml``. ``report.md`` comes with SVG figures, and ``report.tex``
        with PDF figures and ``report.bib``.

    Returns
    -------
    Path
        The path of ``report.html``, ``report.md`` or ``report.tex``.

    Examples
    --------
    >>> import bayestwin as bt
    >>> reference = bt.Reference(log_evidence=-3.0)
    >>> result = bt.validate(reference=reference, log_evidence=(-3.01, 0.02))
    >>> bt.report(result, "checked").name
    'report.html'
    >>> bt.report(result, "paper", format="latex").name
    'report.tex'
    """
    from bayestwin.reports.files import render_files
    from bayestwin.reports.formats import main_file

    page = Path(out) / main_file(format)
    files = {}
    # By its member, as importing the class of a twin would slow every other report.
    if stored := getattr(result, "stored", None):
        result, files[TWIN_FILE] = result.result, to_json_rows(stored)
    if not (kind := kind_of_record(result)):
        raise InputError(
            f"a {type(result).__name__} has no report; give the result of a verb, or read a stored "
            "one with `load`"
        )
    save(out, {kind.file: to_json(result), **files, **render_files(result, format)})
    return page
