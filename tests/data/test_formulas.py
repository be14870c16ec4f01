import numpy as np
import pandas as pd
import pytest

from bayestwin.data.formulas import formula_columns, formula_design
from bayestwin.data.tables import as_table
from bayestwin.errors import InputError


def table(**columns):
    return as_table(pd.DataFrame(columns))


SMALL = table(y=[1.0, 2, 4], x=[1, 2, 6], g=["b", "a", "b"])


def test_terms_and_values():
    design, X, y = formula_design("np.log2(y) ~ x + g + C(x)", SMALL)
    assert design.terms[:3] == ("Intercept", "x", "g[T.b]")
    assert X.tolist() == [[1, 1, 1, 0, 0], [1, 2, 0, 1, 0], [1, 6, 1, 0, 1]]
    assert y.tolist() == [0, 1, 2]


def test_levels_of_whole_numbers_have_plain_labels():
    assert formula_design("y ~ C(x)", SMALL)[0].terms == ("Intercept", "C(x)[T.2]", "C(x)[T.6]")


def test_intercept_alone():
    assert formula_design("y ~ 1", SMALL)[1].tolist() == [[1], [1], [1]]


def test_large_integers_do_not_overflow():
    big = 4_000_000_000
    _, X, _ = formula_design("y ~ 0 + I(x**2) + x:z", table(y=[1], x=[big], z=[big + 1]))
    assert X.tolist() == [[float(big * big), float(big * (big + 1))]]


def test_a_dot_leaves_out_the_response_in_any_case():
    assert formula_design("Y ~ .", SMALL)[0].terms == ("Intercept", "x", "g[T.b]")


@pytest.mark.parametrize(
    ("name", "term"),
    [
        ("Air.Flow", "Air.Flow"),
        ("Air.Flow", "I(`Air.Flow`)"),
        ("Größe in m", "`größe in m`"),
        ("Größe in m", "I(`Größe in m`)"),
        ("a b", "Q('a b')"),
        ("scale", "scale"),
        ("C", "np.abs(C)"),
        ("X", "abs(x)"),
        ("a b", "."),
    ],
)
def test_awkward_column_names(name, term):
    data = table(y=[1, 2], **{name: [3, 5]})
    assert formula_columns(f"y ~ {term}", data) == ("y", name)
    assert formula_design(f"y ~ {term}", data)[1].tolist() == [[1, 3], [1, 5]]


def test_new_rows_use_the_training_state():
    design, _, _ = formula_design("y ~ center(x) + g", SMALL)
    assert design.matrix(table(X=[10], g=["b"])).tolist() == [[1, 7, 1]]
    with pytest.raises(InputError, match="column 'g', row 1: the level 'c'"):
        design.matrix(table(x=[1], g=["c"]))
    with pytest.raises(InputError, match=r"does not know the levels.*7"):
        formula_design("y ~ C(x)", SMALL)[0].matrix(table(x=[7]))


@pytest.mark.parametrize("cells", [["1", "2", "3O"], ["a", "b", "3"], ["1%", "2%", "3%"]])
def test_a_typo_never_makes_categories(cells):
    data = table(y=[1, 2, 3], x=cells)
    with pytest.raises(InputError, match=r"column 'x', row \d: .* is not a number"):
        formula_design("y ~ x", data)
    assert len(formula_design("y ~ C(x)", data)[0].terms) == 3


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("y ~ log(x - 1)", r"row 1: log\(x - 1\) is -inf"),
        ("np.sqrt(2 - y) ~ x", "row 3: .* gives nan"),
        ("y ~ lag(x)", "row 1: .* gives nan"),
        ("y ~ C(log(x - 2))", "row 1: .* gives nan"),
        ("y ~ xx", "did you mean 'x'"),
        ("y ~ nope(x)", "nope"),
        ("y ~ (x", "cannot use the formula"),
        ("x + g", "response ~ terms"),
        ("", "response ~ terms"),
        ("y ~ x | g", "response ~ terms"),
        ("y + x ~ g", "one column"),
        ("g ~ x", "column 'g', row 1"),
        ("y ~ 0", "no terms"),
        ("y ~ " + "*".join(f"x{k}" for k in range(40)), "too many formula terms"),
        ("y ~ (x + g)**40", "too many terms"),
    ],
)
def test_a_bad_formula_is_refused_in_one_line(formula, cause):
    with pytest.raises(InputError, match=cause) as raised:
        formula_design(formula, SMALL)
    assert "\n" not in str(raised.value)


def test_a_column_of_identifiers_is_refused_before_it_is_expanded():
    data = table(y=np.zeros(3000), name=[f"n{k}" for k in range(3000)])
    with pytest.raises(InputError, match="too many formula terms"):
        formula_design("y ~ name", data)


def test_a_long_sum_of_terms():
    data = table(y=[1.0], **{f"x{k}": [k] for k in range(1100)})
    _, X, _ = formula_design("y ~ " + " + ".join(data.columns[1:]), data)
    assert X.tolist() == [[1, *range(1100)]]


@pytest.mark.parametrize("slip", ["Süd", "süd.", "ｓüd"])
def test_a_level_typed_in_two_ways_is_refused(slip):
    data = table(y=[1, 2, 3], g=["süd", "su\u0308d", slip])
    with pytest.raises(InputError, match=r"row 3: .* looks like 'süd'.*C\(g\)"):
        formula_design("y ~ g", data)
    assert len(formula_design("y ~ C(g)", data)[0].terms) == 2
