import pytest

from bayestwin.reports.text import bound, percent_bound, resolved, shorten, with_error


@pytest.mark.parametrize(("value", "shown"), [(0.0311, "0.032"), (0.1, "0.1"), (0.0999, "0.1")])
def test_a_bound_is_never_rounded_down(value, shown):
    assert bound(value) == shown


def test_a_percentage_is_not_pushed_up_by_binary_rounding():
    assert percent_bound(0.07) == "7%"


@pytest.mark.parametrize(
    ("value", "scale", "shown"),
    [
        (10000000.2123, 0.1, "10000000.21"),
        (1.23456e-12, 1e-14, "1.235e−12"),
        (1.23456e20, 1e18, "1.235e+20"),
        (-0.00001, 0.1, "0.00"),
        (2.5, 0.0, "2.5"),
        (None, 1.0, "–"),
    ],
)
def test_digits_follow_the_scale(value, scale, shown):
    assert resolved(value, scale) == shown


def test_a_value_and_its_error_end_at_the_same_digit():
    assert with_error(-64.31234, 0.0412) == "−64.312 ± 0.041"


def test_shortened_names_stay_apart():
    assert shorten("x" * 99 + "[1]", 20) != shorten("x" * 99 + "[2]", 20)
