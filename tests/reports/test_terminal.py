from io import StringIO

import pytest
import sample_records as sample
from rich.console import Console

from bayestwin.reports.formats.terminal import print_document
from bayestwin.reports.validation import brief


def printed(result, width=60):
    file = StringIO()
    print_document(brief(result), Console(file=file, width=width, force_terminal=False))
    return file.getvalue()


def test_failures_are_explained_and_the_verdict_comes_last():
    text = printed(sample.mixed_result())
    assert "lam: sd 5.1% too small (±0.9%). The engine is at fault" in text
    assert "the centred form is a funnel" in text
    assert text.strip().splitlines()[-1].startswith("✗ fail")


@pytest.mark.parametrize("width", [30, 60, 80, 200])
@pytest.mark.parametrize("name", ["a[1]", "1|Subject_offset[a long label]" * 3])
def test_a_supplied_fit_fits_the_terminal_and_no_number_is_broken(name, width):
    figures = {"mean": -12345.671, "sd": 0.512, "lower": -12346.673, "upper": -12344.674}
    figures |= {f"reference_{key}": value + 0.011 for key, value in figures.items()}
    check = sample.posterior("supplied", parameters=(sample.parameter(name, **figures),))
    settings = sample.settings(samplers=(), evidence=())
    text = printed(sample.result(sample.case(checks=[check]), settings=settings), width)
    table = text[text.index("The draws beside") : text.index("Reference:")]
    assert {f"{value:.3f}".replace("-", "−") for value in figures.values()} <= set(table.split())
    # Only a terminal that is too narrow for one name and one interval is overrun.
    assert max(map(len, table.splitlines())) <= max(width, 53)


def test_text_stays_text():
    text = printed(sample.awkward_result(sample.AWKWARD + "[/bold]\x1b[2J"))
    assert sample.AWKWARD.replace("\n", " ") + "[/bold]" in text
    assert "\x1b" not in text
