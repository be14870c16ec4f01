from io import StringIO

import sample_records as sample
from rich.console import Console

from bayestwin.reports.terminal import print_result


def printed(result):
    file = StringIO()
    print_result(result, Console(file=file, width=60, force_terminal=False))
    return file.getvalue()


def test_failures_are_explained_and_the_verdict_comes_last():
    text = printed(sample.mixed_result())
    assert "lam: sd 5.1% too small (±0.9%). The engine is at fault" in text
    assert "the centred form is a funnel" in text
    assert text.splitlines()[-1].startswith("Verdict: ✗ fail")


def test_text_stays_text():
    text = printed(sample.awkward_result(sample.AWKWARD + "[/bold]\x1b[2J"))
    assert sample.AWKWARD.replace("\n", " ") + "[/bold]" in text
    assert "\x1b" not in text
