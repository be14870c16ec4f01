"""The house style for figures, and their embedding in a page."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import StringIO
from urllib.parse import quote

import matplotlib.style
from matplotlib.figure import Figure

# Okabe and Ito's colour-blind safe palette.
BLUE, SKY, VERMILION, ORANGE, GREEN = "#0072b2", "#56b4e9", "#d55e00", "#e69f00", "#009e73"
INK, GREY, PALE = "#1c2430", "#5a6472", "#e3e7ec"

_STYLE = {
    "font.size": 8.5,
    "font.sans-serif": ["Arial", "DejaVu Sans"],
    "text.color": INK,
    "text.parse_math": False,
    "axes.edgecolor": GREY,
    "axes.labelcolor": GREY,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "axes.titley": 1.0,
    "axes.formatter.limits": (-3, 5),
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "lines.linewidth": 1.3,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "bayestwin",
}


@dataclass(frozen=True, kw_only=True)
class Image:
    """A figure as a page embeds it."""

    uri: str
    alt: str
    filename: str
    inches: float


@contextmanager
def house_style() -> Iterator[None]:
    """Draw and embed figures inside this. The user's settings neither leak in nor change."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser draws the text, with fonts that Matplotlib need not have.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def embed(figure: Figure, *, alt: str, name: str) -> Image:
    """The figure as an SVG data URI, to be saved under `name`."""
    buffer = StringIO()
    figure.savefig(
        buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
    )
    svg = buffer.getvalue()
    svg = re.sub(r">\s+<", "><", svg[svg.index("<svg") :])
    svg = re.sub(r'<g id="\w+">', "<g>", svg)
    svg = re.sub(r'(<path d=")([^"]*)', lambda path: path[1] + _coarsen(path[2]), svg)
    return Image(
        uri="data:image/svg+xml;charset=utf-8," + quote(svg, safe=" =:/;,()"),
        alt=alt,
        filename=re.sub(r"\W+", "-", name).strip("-")[:100] + ".svg",
        inches=figure.get_figwidth(),
    )


def _coarsen(path: str) -> str:
    """A tenth of a point is finer than the eye sees."""
    rounded = re.sub(r"\d+\.\d+", lambda x: f"{float(x[0]):.1f}", path)
    return re.sub(r"\s*([A-Za-z])\s*", r"\1", rounded)
