"""LaTeX as MathML that can hold nothing but mathematics."""

import re
from html import unescape
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markupsafe import Markup, escape

# A longer formula is unreadable, and slow to convert.
_MAX_LENGTH = 4000

_TAGS = re.compile(
    "m(ath|i|n|o|text|space|row|frac|sqrt|root|style|padded|phantom|enclose"
    "|sub|sup|subsup|under|over|underover|table|tr|td)"
)
_ATTRIBUTES = re.compile(
    "accent|columnalign|displaystyle|fence|form|largeop|linethickness|[lr]space|mathvariant"
    "|m(ax|in)size|movablelimits|scriptlevel|separator|stretchy|width"
)


def to_mathml(latex: str) -> Markup:
    """One line of LaTeX, typeset. A line that cannot be is shown as its source, and says so."""
    if len(latex) > _MAX_LENGTH:
        return _source(latex)
    try:
        tree = convert_to_element(latex)
        tree.set("displaystyle", "true")
        return Markup(_serialise(tree))
    except Exception:  # The converter's errors share no base class.
        return _source(latex)


def _source(latex: str) -> Markup:
    return Markup("<code>{}</code> <small>(not typeset)</small>").format(latex)


def _serialise(element: Element) -> str:
    """The converter's own serialiser unescapes text, and passes on links, classes and styles."""
    tag = element.tag if _TAGS.fullmatch(element.tag) else "mrow"
    text = escape(unescape(element.text or ""))
    if (tag, text) == ("mi", "~"):
        return "<mo>∼</mo>"  # The converter takes \sim for a letter, and sets no space around it.
    if (tag, text) == ("mi", "log"):
        return '<mo lspace="0.17em" rspace="0.17em">log</mo>'  # It sets none around this either.
    if (tag, text) == ("mo", "‖"):
        element.attrib.setdefault("stretchy", "false")
    attributes = "".join(
        f' {name}="{escape(value)}"'
        for name, value in element.attrib.items()
        if _ATTRIBUTES.fullmatch(name)
    )
    return f"<{tag}{attributes}>{text}{''.join(map(_serialise, element))}</{tag}>"
