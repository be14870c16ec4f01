"""The decorated syntax tree that stanc prints, as Python objects."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|[()]|[^\s()]+')
_NODES = ("stmt", "expr", "lval", "identifier")
# Every other statement ends with a semicolon.
_COMPOUND = ("Block", "IfThenElse", "While", "For", "ForEach", "Profile", "FunDef")


@dataclass(eq=False)
class Tree:
    """A statement or an expression, with stanc's name for its `kind`.

    `names` are the identifiers that it holds itself, and `words` its operators and other marks.
    `parts` are the trees within it, in the order of the text, and `labelled` has them by stanc's
    label, as `marks` has the first word of each label. The `number` of a statement counts the
    semicolons before its own.
    """

    kind: str
    is_integer: bool = False
    number: int = -1
    names: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    parts: list[Tree] = field(default_factory=list)
    labelled: dict[str, list[Tree]] = field(default_factory=dict)
    marks: dict[str, str] = field(default_factory=dict)

    def walk(self) -> Iterator[Tree]:
        yield self
        for part in self.parts:
            yield from part.walk()


def blocks_of(printed: str) -> dict[str, list[Tree]]:
    """The statements of each block, such as modelblock."""
    stack: list[list[Any]] = [[]]
    for token in _TOKEN.findall(printed):
        if token == "(":
            stack.append([])
        else:
            item = stack.pop() if token == ")" else token
            stack[-1].append(item)
    numbers, blocks = count(), {}
    for name, content in stack[0][0]:
        _fill(block := Tree(name), content, "", numbers)
        blocks[name] = block.parts
    return blocks


def _fill(tree: Tree, item: Any, label: str, numbers: Iterator[int]) -> None:
    if isinstance(item, str):
        tree.words.append(item)
        tree.marks.setdefault(label, item)
    elif item and item[0] == "name":
        tree.names.append(item[1])
    elif item and isinstance(item[0], list) and item[0] and item[0][0] in _NODES:
        tree.parts.append(part := _tree(item, numbers))
        tree.labelled.setdefault(label, []).append(part)
    else:
        own = item[0] if item and isinstance(item[0], str) and item[0].islower() else ""
        for each in item[bool(own) :]:
            _fill(tree, each, label or own, numbers)


def _tree(item: list[Any], numbers: Iterator[int]) -> Tree:
    (node, content), rest = item[0], item[1:]
    if node == "identifier":
        kind, items = "Declared", [content, *rest]
    else:
        kind, *items = [content] if isinstance(content, str) else content
    tree = Tree(kind, is_integer=node == "expr" and ["type_", "UInt"] in rest[0][1])
    for each in items:
        _fill(tree, each, "", numbers)
    if node == "stmt" and kind not in _COMPOUND:
        tree.number = next(numbers)
    return tree
