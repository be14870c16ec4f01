"""Figures and tables as plain data, for reports to draw."""

from dataclasses import dataclass
from typing import Literal

Floats = tuple[float, ...]
Style = Literal["line", "dashed", "points", "rings", "steps", "band", "bars", "upright"]
Colour = Literal["ink", "grey", "blue", "sky", "vermilion", "orange", "green"]


@dataclass(frozen=True, kw_only=True)
class Series:
    """One mark. A band runs from `y` to `upper`, and `errors` are half-lengths of error bars.

    Steps have one more `x` than `y`, and upright lines have no `y`.
    """

    style: Style
    x: Floats
    y: Floats = ()
    upper: Floats = ()
    errors: Floats = ()
    label: str = ""
    colour: Colour = "blue"


@dataclass(frozen=True, kw_only=True)
class Panel:
    """One pair of axes. `x_ticks` label the positions 0, 1, ...

    With `linear_y`, the y axis is linear within ± that value and logarithmic beyond it.
    """

    title: str
    x_label: str
    y_label: str
    series: tuple[Series, ...]
    log_x: bool = False
    log_y: bool = False
    x_ticks: tuple[str, ...] = ()
    y_limits: tuple[float, float] | None = None
    linear_y: float | None = None


@dataclass(frozen=True, kw_only=True)
class Chart:
    """Panels in rows of at most `columns`, with one legend. The `caption` is also the alt text."""

    name: str
    caption: str
    panels: tuple[Panel, ...]
    columns: int = 4


@dataclass(frozen=True, kw_only=True)
class TextTable:
    """Cells as they are shown. The first of each row names it."""

    caption: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
