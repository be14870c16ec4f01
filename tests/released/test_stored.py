"""What a release stored opens whole, and is still reported. Never make these samples again."""

import json
from pathlib import Path

import pytest

import bayestwin as bt
from bayestwin.results.storage import to_json

SAMPLES = sorted(Path(__file__).with_name("stored").glob("*/*.json"))
# For each file, what the docs say that a program may read from it.
READINGS = {
    "audit": lambda result: (result.verdict, len(result.concerns)) == ("pass", 2),
    "compare": lambda result: [row.name for row in result.engines] == ["nutpie", "advi"],
    "declined": lambda result: result.reason.startswith("20 dimensions are left"),
    "derivation": lambda result: round(result.posterior["mu"].mean, 2) == 1.57,
    "evidence": lambda result: round(result.models[0].log_bayes_factor, 2) == -0.53,
    "same": lambda result: (result.relation, result.variables) == ("different", ("mu",)),
}


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {at: leaf for key, each in items for at, leaf in leaves(each, (*path, key)).items()}


@pytest.mark.parametrize("file", SAMPLES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_result_opens_whole_and_is_reported(file, tmp_path):
    result = bt.load(file)
    stored = json.loads(file.read_text(encoding="utf-8"))
    assert leaves(stored).items() <= leaves(json.loads(to_json(result))).items()
    assert READINGS[file.stem](result)
    assert bt.report(result, tmp_path).read_text(encoding="utf-8").startswith("<!doctype html>")
