"""A program written against a release keeps working: names, arguments, flags and JSON keys."""

import json
from pathlib import Path

import pytest
from released import surface

from bayestwin.results.verdict import EXIT_CODES

RELEASES = sorted(Path(__file__).parent.glob("*.json"))
# Defaults that changed for the users' gain. CHANGELOG.md has the upgrade step of each.
CHANGED = {(verb, "tolerance") for verb in ("validate", "compare", "calibrate", "audit")}


@pytest.fixture(params=RELEASES, ids=lambda path: path.stem)
def released(request):
    return json.loads(request.param.read_text(encoding="utf-8"))


def broken_calls(before, now):
    """The parameters for which a call that worked before would now fail or mean something else."""
    positional = [each for each in before if not each.startswith("*")]
    moved = [old for at, old in enumerate(positional) if not _stands_in(now[at : at + 1], old)]
    by_name = [each.removeprefix("*, ") for each in now]
    lost = [
        old
        for old in before
        if old.startswith("*") and not _stands_in(by_name, old.removeprefix("*, "))
    ]
    known = {each.removeprefix("*, ").partition("=")[0] for each in before}
    required = [each for each in by_name if "=" not in each and each[0] != "*"]
    return moved + lost + [each for each in required if each not in known]


def _stands_in(parameters, old):
    # A parameter that was required may gain a default.
    return any(old in (new, new.partition("=")[0]) for new in parameters)


@pytest.mark.parametrize(
    "now",
    [["b=1", "a", "*, c=2"], ["a", "b=1"], ["a", "b=2", "*, c=2"], ["a", "b=1", "*, c=2", "*, d"]],
    ids=["reordered", "removed", "new default", "newly required"],
)
def test_a_changed_signature_is_noticed(now):
    assert broken_calls(["a", "b=1", "*, c=2"], now)


def test_names_and_their_arguments_remain(released):
    now = surface.names()
    assert not released["names"].keys() - now.keys()
    # Users read a result and never make one, so its arguments are not pinned.
    called = {name: old for name, old in released["names"].items() if old is not None}
    for name, parameter in CHANGED:
        if name in called:
            called[name] = [
                p.partition("=")[0] if f" {parameter}=" in p else p for p in called[name]
            ]
    broken = {name: broken_calls(old, now[name]) for name, old in called.items()}
    assert not {name: parameters for name, parameters in broken.items() if parameters}


def test_flags_and_their_defaults_remain(released):
    now = surface.flags()
    for command, flags in released["flags"].items():
        assert flags.keys() <= now[command].keys(), command
        kept = {flag: old for flag, old in flags.items() if (command, flag[2:]) not in CHANGED}
        assert {flag: now[command][flag] for flag in kept} == kept, command


def test_json_keys_and_exit_codes_remain(released):
    now = surface.json_keys()
    for record, keys in released["json_keys"].items():
        assert set(keys) <= set(now[record]), record
    assert released["exit_codes"].items() <= EXIT_CODES.items()
