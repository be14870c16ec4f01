import numpy as np
import pandas as pd
import pytest

from bayestwin import examples
from bayestwin._api.fit import fit
from bayestwin.data import delimited
from bayestwin.errors import InputError
from bayestwin.kinds import streaming
from bayestwin.kinds.request import problem

EXACT = pd.DataFrame(np.random.default_rng(0).normal(1, 1, (60, 2)), columns=["x", "y"])
DATA = EXACT.round(3)
LINE = {"formula": "y ~ x"}


def with_total(table=DATA, sums=None):
    return pd.concat([table, (table.sum() if sums is None else sums).to_frame("Total").T])


def about_totals(result):
    return [text for text in result.warnings if "last row" in text]


@pytest.fixture(params=["frame", "xlsx", "csv", "csv in blocks", "parquet in blocks"])
def saved(request, tmp_path, monkeypatch):
    """Saves a table, and gives it with the number of its last row and the options to read it."""
    monkeypatch.setattr(streaming, "BLOCK_CELLS", 39)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 256)
    suffix = request.param.split()[0]

    def save(table, *, labels):
        table, path = table if labels else table.reset_index(drop=True), tmp_path / f"t.{suffix}"
        if suffix == "frame":
            return table, 61, {}
        table = table.set_axis(table.index.astype(str)) if labels else table
        getattr(table, f"to_{suffix.replace('xlsx', 'excel')}")(path, index=labels)
        return path, 61 if suffix == "parquet" else 62, {"stream": "blocks" in request.param}

    return save


@pytest.mark.parametrize("labels", [True, False])
def test_a_total_is_refused_by_its_row_with_two_ways_on(saved, labels):
    data, row, options = saved(with_total(), labels=labels)
    with pytest.raises(InputError, match=f"row {row}: .* sum .*`last_row`"):
        fit("regression", data, **LINE, **options)
    without, kept = (
        fit("regression", data, last_row=each, **LINE, **options) for each in ("total", "data")
    )
    assert without.log_evidence == pytest.approx(fit("regression", DATA, **LINE).log_evidence)
    assert without.notes == (f"left out row {row}, the total",)
    assert (kept.n, about_totals(kept)) == (61, [])


@pytest.mark.parametrize(("shown", "of_sum"), [(2, 2), (1, 1), (15, 2), (3, 0)])
def test_rounded_sums_are_recognised(shown, of_sum):
    table = with_total(EXACT.round(shown), EXACT.sum().round(of_sum))
    with pytest.raises(InputError, match=r"row 61: .* sum "):
        fit("regression", table, **LINE)
    try:
        (message,) = about_totals(fit("gaussian", table.reset_index(drop=True), column="y"))
    except InputError as error:
        message = str(error)
    assert "row 61" in message


@pytest.mark.parametrize("face", ["Total", "SUM:", None])
def test_the_total_of_a_dies_counts(face):
    dice = examples.wolf_dice().astype({"face": object})
    dice.loc[6] = [face, 20000, 20000]
    with pytest.raises(InputError, match=r"row 7: .* sum "):
        fit("dice", dice, column="face", counts="red")


@pytest.mark.parametrize(
    ("kind", "table", "options"),
    [
        ("gaussian", {"y": [1, 2, 3]}, {}),
        ("regression", {"x": [1000, 2000, 3000], "y": [2000, 4000, 6000]}, LINE),
        ("dice", {"face": list("abcdef"), "n": [10**4] * 5 + [5 * 10**4]}, {"counts": "n"}),
    ],
)
def test_a_match_that_may_be_chance_is_a_warning(kind, table, options):
    table = pd.DataFrame(table)
    (warning,) = about_totals(fit(kind, table, **options))
    assert f"row {len(table)}" in warning
    assert problem(kind, table, **options).notes == (warning,)
    assert not about_totals(fit(kind, table, last_row="data", **options))


@pytest.mark.parametrize(
    ("kind", "table", "options"),
    [
        ("gaussian", {"y": [2, 2]}, {}),
        ("gaussian", {"y": [0, 0, 1, 0, 1]}, {}),
        ("dice", {"face": range(1, 7), "n": [10] * 5 + [50]}, {"counts": "n"}),
        ("regression", with_total().replace(DATA["x"].sum(), None), LINE | {"drop_missing": True}),
    ],
)
def test_other_last_rows_get_no_message(kind, table, options):
    assert not about_totals(fit(kind, pd.DataFrame(table), **options))


def test_a_row_labelled_as_a_total_is_named_even_if_it_is_not_the_sum():
    (warning,) = about_totals(fit("regression", with_total(sums=DATA.mean()), **LINE))
    assert "row 61: the last row is labelled 'Total'" in warning
