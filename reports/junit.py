"""JUnit XML: a suite per case and a test per check."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from bayestwin.reports.text import one_line, printable
from bayestwin.reports.wording import explanation, status
from bayestwin.results.records import CaseResult, Result

__all__ = ["render_junit"]

# CI systems show "skipped" as green, which an inconclusive check must never be.
_TAGS = {"fail": "failure", "inconclusive": "failure", "error": "error", "known": "skipped"}


def render_junit(result: Result) -> str:
    """Fail and inconclusive are failures, error is an error, and a known non-pass is skipped."""
    root = Element("testsuites", name="bayestwin", time=f"{result.seconds:.3f}")
    root.extend([_suite(case) for case in result.cases])
    if not result.cases:
        root.append(_suite(CaseResult(name="bayestwin", verdict=result.verdict, checks=())))
    _count(root)
    # Jenkins's xUnit schema allows this count on a suite alone.
    del root.attrib["skipped"]
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{printable(tostring(root, "unicode"))}\n'


def _suite(case: CaseResult) -> Element:
    suite = Element("testsuite", name=one_line(case.name))
    for check in case.checks:
        name = check.kind + (f"[{check.engine}]" if check.engine else "")
        _add_test(suite, name, status(check), explanation(check))
    if case.verdict != "pass" and all(status(c) in ("pass", "known") for c in case.checks):
        _add_test(suite, "verdict", case.verdict, "No check counted towards a pass.")
    if case.notes:
        SubElement(suite, "system-out").text = "\n".join(case.notes)
    _count(suite)
    return suite


def _add_test(suite: Element, name: str, outcome: str, text: str) -> None:
    test = SubElement(suite, "testcase", classname=suite.attrib["name"], name=one_line(name))
    detail = SubElement(test, _TAGS.get(outcome, "system-out"))
    detail.text = text
    if outcome != "pass":
        detail.set("message", one_line(text))
    if outcome not in ("pass", "known"):
        detail.set("type", outcome)


def _count(element: Element) -> None:
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for attribute, tag in tags.items():
        element.set(attribute, str(len(element.findall(f".//{tag}"))))
