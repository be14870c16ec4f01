import sample_records as sample
from markdown_it import MarkdownIt

from bayestwin.reports.formats import render
from bayestwin.reports.validation import summary


def render_markdown(result):
    return render(summary(result), "markdown")["report.md"]


def parse(result):
    return MarkdownIt().enable(["table", "strikethrough"]).parse(render_markdown(result))


def structure(tokens):
    return [(token.type, [child.type for child in token.children or []]) for token in tokens]


def test_the_verdict_comes_first_and_failures_say_why():
    text = render_markdown(sample.mixed_result())
    assert text.startswith("# bayestwin\n\n**✗ fail**")
    assert "| Case | Verdict | identity | nutpie | pymc-imh | smc |" in text
    assert "sd 5.1% too small (±0.9%). The engine is at fault" in text


def test_text_stays_text():
    text = sample.AWKWARD + "\n```\n# [a](b) ~~c~~"
    tokens = parse(sample.awkward_result(text))
    assert structure(tokens) == structure(parse(sample.awkward_result("plain")))
    shown = [child.content for token in tokens for child in token.children or []]
    assert text.replace("\n", " ") in shown
    assert [token.content for token in tokens if token.type == "fence"] == [text + "\n"]
