"""What each term of a Stan program's target is computed from.

The program is run with sets of names in place of numbers. Both ways of each branch are taken, each
loop is repeated until nothing changes, and each call of a user's function is followed.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import reduce
from operator import or_
from typing import Any

from bayestwin.density.stan.tree import Tree

# A density in the text: its statement, its function, and how many of that come before it there.
type Key = tuple[int, str, int]
# The calls of users' functions through which something is reached.
type Route = tuple[Tree, ...]
type CallId = tuple[Key, Route]

_SIZES = {"size", "rows", "cols", "num_elements", "dims"}
# These only move the elements of their first argument, or of each one that is not a whole number.
_MOVING = {
    *("to_vector", "to_row_vector", "to_matrix", "to_array_1d", "to_array_2d", "transpose"),
    *("segment", "head", "tail", "block", "sub_col", "sub_row", "col", "row", "diagonal"),
    *("append_row", "append_col", "append_array", "reverse"),
    *("rep_array", "rep_vector", "rep_row_vector", "rep_matrix"),
}
_SUMMING = {"reduce_sum", "reduce_sum_static"}


@dataclass(frozen=True)
class Value:
    """What a value is computed from. What reaches it only through a density is in `calls`.

    `steering` are the data that only choose, as an index or in a condition. `bent` are the calls
    that are not simply added up, and `weighted` those that are multiplied. `forms` may hold "copy",
    for elements as they were given, "residual", for a datum minus something, and "other".
    """

    parameters: frozenset[str] = frozenset()
    data: frozenset[str] = frozenset()
    steering: frozenset[str] = frozenset()
    calls: frozenset[CallId] = frozenset()
    bent: frozenset[CallId] = frozenset()
    weighted: frozenset[CallId] = frozenset()
    forms: frozenset[str] = frozenset()
    is_random: bool = False
    reads_target: bool = False

    def __or__(self, other: Value) -> Value:
        return Value(*(getattr(self, f.name) | getattr(other, f.name) for f in fields(self)))

    def computed(self, form: str = "other") -> Value:
        return replace(self, bent=self.calls, forms=frozenset([form]))


@dataclass(frozen=True)
class Call:
    """Of a density, or of a log distribution function. `body` is what a user's density returns."""

    key: Key
    variate: Value
    arguments: Value
    control: Value
    body: Value | None = None
    truncation: Value | None = None

    @property
    def is_density(self) -> bool:
        return self.key[1].endswith(("_lpdf", "_lpmf"))

    @property
    def family(self) -> str:
        return self.key[1].rpartition("_")[0]

    @property
    def inputs(self) -> Value:
        return self.variate | self.arguments | self.control | (self.truncation or Value())


@dataclass(frozen=True)
class Declaration:
    """`transform` is stanc's word, such as Lower or Simplex, and `bounds` is what that uses."""

    statement: int
    transform: str
    bounds: Value


@dataclass
class _Frame:
    """`jumped` and `returned` are the conditions of any break or return so far."""

    route: Route = ()
    in_density: bool = False
    variables: dict[str, Value] = field(default_factory=dict)
    control: Value = Value()
    jumped: Value = Value()
    returned: Value = Value()
    result: Value = Value()

    @property
    def conditions(self) -> Value:
        return self.control | self.jumped | self.returned


def joined(values: Any) -> Value:
    return reduce(or_, values, Value())


class Flow:
    """`terms` has what each statement adds to the target, and `jacobians` says which are those.

    `rejects` are the statements that reject a point on account of a parameter, outside a density.
    `random` are the generated quantities that depend on a random number, and `summing` the
    variables that add up log densities.
    """

    def __init__(self, blocks: Mapping[str, Sequence[Tree]]) -> None:
        self.terms: dict[tuple[int, Route], Value] = {}
        self.calls: dict[CallId, Call] = {}
        self.jacobians: set[int] = set()
        self.rejects: set[int] = set()
        self.declared: dict[str, dict[str, Declaration]] = {}
        self._functions = [f for f in blocks["functionblock"] if f.parts[-1].kind != "Skip"]
        self._keys = _keys(blocks)
        frame = _Frame()
        for self._block, statements in blocks.items():
            self.declared[self._block] = {}
            for statement in statements if self._block != "functionblock" else ():
                self._run(statement, frame)
        generated = self.declared["generatedquantitiesblock"]
        self.random = {name for name in generated if self.whole(frame.variables[name]).is_random}
        self.summing = {name for name, each in frame.variables.items() if each.calls - each.bent}

    def whole(self, value: Value) -> Value:
        """With all that its calls are computed from."""
        inner = joined(self.calls[each].inputs for each in value.calls)
        none: frozenset[CallId] = frozenset()
        inner = inner.computed() if value.calls else inner
        return replace(value | inner, calls=none, bent=none, weighted=none)

    def _run(self, tree: Tree, frame: _Frame) -> None:
        parts, counts = tree.parts, self._block in ("transformedparametersblock", "modelblock")
        match tree.kind:
            case "VarDecl":
                self._declare(tree, frame)
            case "Assignment":
                self._assign(tree, frame)
            case "TargetPE" | "JacobianPE" | "Tilde" if counts:
                value = (
                    self._density(tree, frame)
                    if tree.kind == "Tilde"
                    else self._of(parts[0], frame)
                )
                known = self.terms.get((tree.number, frame.route), Value())
                self.terms[tree.number, frame.route] = known | value | frame.conditions
                self.jacobians |= {tree.number} if tree.kind == "JacobianPE" else set()
            case "NRFunApp":
                self._applied(tree, frame)
            case "Return" | "ReturnVoid":
                frame.result |= joined(self._of(part, frame) for part in parts) | frame.conditions
                frame.returned |= frame.conditions
            case "Break" | "Continue":
                frame.jumped |= frame.conditions
            case "Reject" if counts and frame.conditions.parameters and not frame.in_density:
                self.rejects.add(tree.number)
            case "IfThenElse":
                self._under(self._steering(parts[0], frame), parts[1:], frame)
            case "While" | "For" | "ForEach":
                self._loop(tree, frame)
            case "Block" | "Profile":
                self._under(Value(), parts, frame)

    def _declare(self, tree: Tree, frame: _Frame) -> None:
        bounds = joined(self._of(part, frame) for part in tree.labelled.get("transformation", ()))
        for variable in tree.labelled["variables"]:
            name = variable.names[0]
            value = joined(self._of(part, frame) for part in variable.parts)
            if tree.marks["is_global"] == "true":
                declaration = Declaration(tree.number, tree.marks["transformation"], bounds)
                self.declared[self._block][name] = declaration
            if self._block == "datablock":
                value = Value(data=frozenset([name]), forms=frozenset(["copy"]))
            elif self._block == "parametersblock":
                value = Value(parameters=frozenset([name]), forms=frozenset(["copy"]))
            frame.variables[name] = value

    def _assign(self, tree: Tree, frame: _Frame) -> None:
        value = self._of(tree.parts[-1], frame)
        if "OperatorAssign" in tree.words:
            value = self._operated(tree.words[-1], self._of(tree.parts[0], frame), value)
        for target in tree.parts[:-1]:
            while target.kind != "LVariable":
                value |= joined(self._steering(index, frame) for index in target.parts[1:])
                target = target.parts[0]
            frame.variables[target.names[0]] |= value | frame.conditions

    def _under(self, condition: Value, statements: Sequence[Tree], frame: _Frame) -> None:
        before = frame.control
        frame.control |= condition
        for statement in statements:
            self._run(statement, frame)
        frame.control = before

    def _loop(self, tree: Tree, frame: _Frame) -> None:
        (*head, body), jumped, before = tree.parts, frame.jumped, None
        while before != (before := (dict(frame.variables), frame.conditions)):
            condition = joined(self._steering(part, frame) for part in head)
            if tree.kind != "While":
                is_counter = tree.kind == "For"
                frame.variables[tree.names[0]] = (
                    condition if is_counter else self._of(head[0], frame)
                )
            self._under(condition, [body], frame)
        frame.jumped = jumped

    def _steering(self, tree: Tree, frame: _Frame) -> Value:
        value = self.whole(self._of(tree, frame))
        forms = frozenset(["other"] if value.parameters else [])
        return replace(value, data=frozenset(), steering=value.data | value.steering, forms=forms)

    def _of(self, tree: Tree, frame: _Frame) -> Value:
        def each(read: Callable[[Tree, _Frame], Value], parts: Sequence[Tree]) -> Value:
            return joined(read(part, frame) for part in parts)

        match tree.kind:
            case "Variable" | "LVariable":
                return frame.variables.get(tree.names[0], Value())
            case "Indexed" | "LIndexed":
                return self._of(tree.parts[0], frame) | each(self._steering, tree.parts[1:])
            case "TernaryIf":
                return self._steering(tree.parts[0], frame) | each(self._of, tree.parts[1:])
            case "BinOp":
                return self._operated(tree.words[0], *(self._of(x, frame) for x in tree.parts))
            case "PrefixOp":
                return each(self._of, tree.parts).computed()
            case "CondDistApp" if tree in self._keys:
                return self._density(tree, frame)
            case "FunApp" | "CondDistApp":
                return self._applied(tree, frame)
            case "GetTarget":
                return Value(reads_target=True)
        return each(self._of, tree.parts)

    def _operated(self, operator: str, left: Value, right: Value) -> Value:
        both = (left | right).computed()
        if operator == "Plus":
            return replace(both, bent=left.bent | right.bent)
        if operator == "Minus":
            is_residual = any(
                a.forms == {"copy"} and a.data and not a.parameters and b.parameters
                for a, b in ((left, right), (right, left))
            )
            both = both.computed("residual" if is_residual else "other")
            return replace(both, bent=left.bent | right.calls)
        return replace(both, weighted=both.calls)

    def _applied(self, tree: Tree, frame: _Frame) -> Value:
        name, given = tree.names[0], [self._of(part, frame) for part in tree.parts]
        if "UserDefined" in tree.words:
            return self._called(name, given, tree, frame)
        if name in _SUMMING:
            sliced = [given[1], Value(), Value(), *given[3:]]
            return self._called(tree.parts[0].names[0], sliced, tree, frame)
        if name == "map_rect":
            return self._called(tree.parts[0].names[0], given[1:], tree, frame)
        if name in _SIZES:
            return Value()
        if name in _MOVING:
            kept = (
                x for x, part in zip(given[1:], tree.parts[1:], strict=True) if not part.is_integer
            )
            # A position may be drawn at random.
            return given[0] | joined(kept) | Value(is_random=self.whole(joined(given)).is_random)
        value = joined(given).computed()
        if name.endswith("_rng"):
            # Random transformed data are drawn once, and are data from then on.
            return replace(value, is_random=self._block != "transformeddatablock")
        return replace(value, bent=given[0].bent) if name == "sum" else value

    def _called(
        self, name: str, given: Sequence[Value], at: Tree, caller: _Frame, in_density: bool = False
    ) -> Value:
        if at in caller.route:
            # A recursive call gives whatever its arguments could.
            return joined(given).computed()
        results = []
        for function in self._functions:
            own, *arguments = function.names
            if own == _normalised(name) and len(arguments) == len(given):
                variables = dict(zip(arguments, given, strict=True))
                frame = _Frame((*caller.route, at), in_density or caller.in_density, variables)
                frame.control = caller.conditions
                self._run(function.parts[-1], frame)
                results.append(frame.result)
        return joined(results) if results else joined(given).computed()

    def _density(self, tree: Tree, frame: _Frame) -> Value:
        key, limits = self._keys[tree], tree.labelled.get("truncation", [])
        given = [self.whole(self._of(part, frame)) for part in tree.parts if part not in limits]
        body = (
            self._called(key[1], given, tree, frame, True) if "UserDefined" in tree.words else None
        )
        truncation = joined(self.whole(self._of(x, frame)) for x in limits) if limits else None
        call = Call(key, given[0], joined(given[1:]), frame.conditions, body, truncation)
        if known := self.calls.get((key, frame.route)):
            variate, arguments = known.variate | call.variate, known.arguments | call.arguments
            call = replace(call, variate=variate, arguments=arguments)
        self.calls[key, frame.route] = call
        return Value(calls=frozenset([(key, frame.route)]))


def _normalised(name: str) -> str:
    return name.replace("_lupdf", "_lpdf").replace("_lupmf", "_lpmf")


def _keys(blocks: Mapping[str, Sequence[Tree]]) -> dict[Tree, Key]:
    """One in the condition of a compound statement has the statement -1, and so no site."""
    keys: dict[Tree, Key] = {}
    seen: Counter[tuple[int, str]] = Counter()

    def visit(tree: Tree, statement: int) -> None:
        statement = max(tree.number, statement)
        name = _normalised(tree.names[0]) if tree.kind in ("Tilde", "CondDistApp") else ""
        if tree.kind == "Tilde":
            name += "_lpmf" if "FnLpmf" in tree.words else "_lpdf"
        if name.endswith(("_lpdf", "_lpmf", "_lcdf", "_lccdf")):
            keys[tree] = statement, name, seen[statement, name]
            seen[statement, name] += 1
        for part in tree.parts:
            visit(part, statement)

    for statements in blocks.values():
        for statement in statements:
            visit(statement, -1)
    return keys
