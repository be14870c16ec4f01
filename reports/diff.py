"""What changed between two runs, as Markdown that fits a pull-request comment."""

from collections import Counter
from collections.abc import Mapping, Sequence

from bayestwin.reports.document import Document, Items, Note
from bayestwin.reports.formats.markdown import escape
from bayestwin.reports.text import MISSING, shorten
from bayestwin.reports.wording import KINDS, MARKS, marked
from bayestwin.results.changes import Change, Diff
from bayestwin.results.charts import TextTable
from bayestwin.words import count

# With these, a comment stays under GitHub's 65,536 characters whatever the names.
_MAX_LINES = 20
_MAX_LINES_PER_CHECK = 3
_NAME_WIDTH, _MESSAGE_WIDTH = 50, 300


def render_diff(diff: Diff) -> str:
    """The outcome, the regressions, the other changes, and the versions and settings."""
    regressions = [change for change in diff.changes if change.regression]
    outcome = f"{MARKS['pass']} no regression"
    if regressions:
        outcome = f"{MARKS['fail']} {count(len(regressions), 'regression')}"
    lines = [f"## bayestwin diff: {outcome}", ""]
    lines += [f"Old run: {marked(diff.old_verdict)}. New run: {marked(diff.new_verdict)}."]
    sections = {
        "Regressions": _changes(regressions),
        "Other changes": _changes([change for change in diff.changes if not change.regression]),
        "Versions": _differences(diff.versions),
        "Settings": _differences(diff.settings),
    }
    for title, items in sections.items():
        lines += ["", f"### {title}", "", *items] if items else []
    return "\n".join([*lines, "", _error_rate(diff)]) + "\n"


def _error_rate(diff: Diff) -> str:
    return (
        f"{count(diff.comparisons, 'comparison')} of numbers. With sound engines, a new seed alone "
        f"gives a regression with a probability of at most {diff.false_alarm:.2g}."
    )


def document(diff: Diff) -> Document:
    rows = tuple(
        (c.case, c.check or "", c.engine or "", "yes" if c.regression else "no", c.message)
        for c in diff.changes
    )
    found = count(sum(change.regression for change in diff.changes), "regression")
    header = "case", "check", "engine", "regression", "change"
    differing = diff.versions | diff.settings
    notes = [f"{name}: {old} → {new}" for name, (old, new) in differing.items()]
    table = TextTable(caption="Changes, the regressions first", header=header, rows=rows)
    return Document(
        "What changed between two runs",
        f"{found}. Old run: {diff.old_verdict}. New run: {diff.new_verdict}.",
        [table, Items.of(*notes), Note(_error_rate(diff))],
        status="fail" if diff.regression else "pass",
    )


def _changes(changes: Sequence[Change]) -> list[str]:
    """One check with a hundred moved parameters must not crowd out the others."""
    seen: Counter[str] = Counter()
    lines = []
    for change in changes:
        seen[where := _where(change)] += 1
        if seen[where] <= _MAX_LINES_PER_CHECK:
            lines.append(f"- {where}: {escape(shorten(change.message, _MESSAGE_WIDTH))}")
    return _capped(lines, len(changes))


def _where(change: Change) -> str:
    check = f", {KINDS[change.check]}" if change.check else ""
    engine = f" ({_name(change.engine)})" if change.engine else ""
    return f"**{_name(change.case)}**{check}{engine}"


def _differences(pairs: Mapping[str, tuple[str | None, str | None]]) -> list[str]:
    lines = [f"- {_name(name)}: {_name(old)} → {_name(new)}" for name, (old, new) in pairs.items()]
    return _capped(lines, len(lines))


def _capped(lines: list[str], total: int) -> list[str]:
    shown = lines[:_MAX_LINES]
    rest = total - len(shown)
    return [*shown, f"- and {rest:,} more, which the JSON lists"] if rest else shown


def _name(text: str | None) -> str:
    return escape(shorten(text, _NAME_WIDTH)) if text else MISSING
