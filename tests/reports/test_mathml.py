from xml.etree.ElementTree import fromstring

import pytest

from bayestwin.reports.mathml import to_mathml


def test_mathematics_keeps_its_structure():
    tree = fromstring(to_mathml(r"\frac{\lambda}{2} < x^3"))
    assert [part.text for part in tree.find(".//mfrac").iterfind("*/*")] == ["λ", "2"]
    assert "".join(tree.itertext()) == "λ2<x3"


@pytest.mark.parametrize(
    "latex",
    [
        r"\text{<b>bold</b>}",
        r"\text{&lt;b&gt;bold&#x3C;/b&#x3E;}",
        r"\text{</math><b>bold</b>}",
        r"\href{other.html}{x}",
        r"\style{color:red}{x}",
        r"\class{pass}{x}",
        r"\color{white}{x}",
        r'\hspace{1em" id="x}',
        r"\operatorname{<b>}",
        r"\verb|<b>|",
        "<b>x</b>",
    ],
)
def test_no_markup_gets_through(latex):
    for element in fromstring(f"<mrow>{to_mathml(latex)}</mrow>").iter():
        assert element.tag.startswith("m") or element.tag in ("code", "small")
        assert set(element.attrib) <= {"displaystyle", "width", "stretchy", "mathvariant"}


@pytest.mark.parametrize("latex", [r"\left( <b>", "x^", "{" * 1500 + "x" + "}" * 1500, "x" * 5000])
def test_what_cannot_be_typeset_is_shown_as_source(latex):
    tree = fromstring(f"<p>{to_mathml(latex)}</p>")
    assert tree.find("code").text == latex
    assert "not typeset" in tree.find("small").text


def test_distributed_as_is_an_operator():
    assert fromstring(to_mathml(r"x \sim y")).find(".//mo").text == "∼"
