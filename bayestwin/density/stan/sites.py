"""The C++ that stanc writes, with a hook wherever it calls a density or adds to the target.

Through the hooks one executable gives the prior alone, or any one term. See `server.hpp`.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

# What follows this comment is the gradient and the generated quantities, which need no hooks.
_END = "// Reverse mode autodiff log prob"
_PLACE = re.compile(r'" \((?:found before|in \'model\.stan\', line (\d+), column (\d+))')
_HOOKED = re.compile(
    r"current_statement__ = (?P<statement>\d+);"
    r"|(?P<functor>^struct )"
    r"|(?P<call>\b(?:stan::math::)?\w+_lp[dm]f<\s*\w+>|stan::math::\w+_lc?cdf)(?=\()"
    r"|(?P<term>lp_accum__)(?=\.add\((?!lp__\)))"
    r"|(?P<jacobian>in__\.template read_constrain_[^;]*;)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Site:
    """`function` is that of a call, such as normal_lpdf. `place` is a line and a column."""

    kind: Literal["call", "term", "jacobian"]
    place: tuple[int, int]
    function: str = ""
    is_users: bool = False


def hooked(cpp: str) -> tuple[str, tuple[Site, ...]]:
    """The code with its hooks, and the site of each by its number."""
    places = [(int(line or 0), int(column or 0)) for line, column in _PLACE.findall(cpp)]
    sites: list[Site] = []
    statement = 0

    def hook(found: re.Match[str]) -> str:
        nonlocal statement
        if found["statement"] or found["functor"]:
            statement = int(found["statement"] or 0)
            return found[0]
        if not statement:
            return found[0]
        number, place = len(sites), places[statement]
        if found["term"]:
            sites.append(Site("term", place))
            return f"bayestwin::term({number}, lp_accum__)"
        if found["jacobian"]:
            sites.append(Site("jacobian", place))
            return f"{found[0]} bayestwin::jacobian({number}, lp__);"
        library, _, function = found[0].partition("<")[0].rpartition("::")
        sites.append(Site("call", place, function, is_users=not library))
        return f"BAYESTWIN_CALL({number}, {found[0]})"

    head, end, tail = cpp.partition(_END)
    return _HOOKED.sub(hook, head) + end + tail, tuple(sites)
