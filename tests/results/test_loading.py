import json
from pathlib import Path

import jsonschema
import pytest
import sample_records as sample
from released.test_stored import leaves

from bayestwin import load
from bayestwin.errors import InputError
from bayestwin.results import loading
from bayestwin.results.records import FORMAT_VERSION
from bayestwin.results.schema import SCHEMA_FILE, schema_of_records
from bayestwin.results.storage import to_json

HERE = Path(__file__).parent
TEXT = to_json(sample.result())


def stored(folder, content):
    file = folder / "results.json"
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


def edited(*path, to):
    document = place = json.loads(TEXT)
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = to
    return json.dumps(document)


@pytest.mark.parametrize("result", [sample.mixed_result(), sample.awkward_result()])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_what_was_saved_comes_back(tmp_path, result, encoding):
    file = stored(tmp_path, to_json(result).replace("\n", "\r\n").encode(encoding))
    assert load(file) == load(tmp_path) == result


def test_unknown_keys_do_no_harm(tmp_path):
    file = stored(tmp_path, edited("cases", 0, "checks", 0, "later", to={"a": [1]}))
    assert load(file) == sample.result()


POSTERIOR = ("cases", 0, "checks", 2)
REFUSED = [
    ("", "is empty"),
    (TEXT[: len(TEXT) // 2], "damaged: .*truncated"),
    (TEXT + TEXT, "damaged: .*trailing"),
    ("[1, 2]", "is not a results.json"),
    ("<!doctype html>", "is not a results.json.*<!doctype"),
    (b"\x89HDF\r\n\x1a\n", "not Unicode text"),
    ('{"n": 5, "log_evidence": -3.2}', "is not a results.json.*no format_version"),
    ('{"format_version": 1, "cases": ["a"], "stage_level": 0.01}', "is not a results.json"),
    ('{"format_version": 2, "all": "else differs"}', "version 2, which is newer.*upgrade"),
    ('{"a":' * 100_000, "damaged"),
    (edited("format_version", to="1"), "format_version is '1'"),
    (edited("format_version", to=True), "format_version is True"),
    (edited("seconds", to=float("nan")), "damaged"),
    (TEXT.replace("41.7", "1e999"), "damaged"),
    (edited(*POSTERIOR, "verdict", to="fine"), r"'fine' - at `\$.cases\[0\].checks\[2\].verdict`"),
    (edited(*POSTERIOR, "verdict", to="fail"), "fails, but the case passes"),
    (edited("cases", 0, "verdict", to="error"), "the run passes, but"),
    (edited("cases", to=[]), "passes without a case"),
    (edited("cases", to=json.loads(TEXT)["cases"] * 2), "2 cases are named 'stackloss'"),
    (edited(*POSTERIOR, "parameters", 0, "ecdf", "upper", to=[0.1]), "unequal lengths"),
    (edited(*POSTERIOR, "parameters", 0, "density", "edges", to=[]), "unequal lengths"),
    (edited(*POSTERIOR, "parameters", 0, "mean_error_se", to=-1), "negative"),
    (edited(*POSTERIOR, "draws_file", to="../other.nc"), "no .nc file inside the folder"),
    (edited(*POSTERIOR, "draws_file", to="/other.nc"), "no .nc file inside the folder"),
]


@pytest.mark.parametrize(("content", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_a_bad_file_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=rf"results\.json .*{cause}"):
        load(stored(tmp_path, content))


def test_a_missing_or_huge_file_is_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"cannot read .*results\.json: No such file"):
        load(tmp_path)
    monkeypatch.setattr(loading, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="over the limit"):
        load(stored(tmp_path, TEXT))


@pytest.mark.parametrize("run", ["validate", "sbc"])
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_sample_of_each_format_loads_whole(version, run):
    folder = HERE / f"format-{version}" / run
    document = json.loads((folder / "results.json").read_text(encoding="utf-8"))
    schema = json.loads(SCHEMA_FILE.with_name(f"results-{version}.schema.json").read_text("utf-8"))
    jsonschema.validate(document, schema)
    assert leaves(document).items() <= leaves(json.loads(to_json(load(folder)))).items()


def test_the_stored_draws_open_in_arviz_and_are_those_that_were_judged():
    import arviz as az

    folder = HERE / "format-1" / "validate"
    (case,) = load(folder).cases
    checks = [check for check in case.checks if check.kind == "posterior"]
    assert len(checks) == 2
    for check in checks:
        posterior = az.from_netcdf(folder / check.draws_file)["posterior"]
        for parameter in check.parameters:
            assert float(posterior[parameter.name].mean()) == pytest.approx(parameter.mean)


def test_the_published_schema_is_current():
    published = json.loads(SCHEMA_FILE.read_text(encoding="utf-8"))
    current = json.loads(to_json(schema_of_records()))
    assert published == current, "run: python -m bayestwin.results.schema"


def test_the_schema_takes_results_and_refuses_others():
    schema = schema_of_records()
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    assert validator.is_valid(json.loads(edited("later", to=1)))
    assert not validator.is_valid(json.loads(edited("format_version", to=2)))
    assert not validator.is_valid(json.loads(edited(*POSTERIOR, "verdict", to="fine")))
