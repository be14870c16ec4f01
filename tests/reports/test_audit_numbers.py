import math

import pytest

from bayestwin.reports.audit import charts
from bayestwin.reports.audit.figures import (
    change,
    effective_size,
    factor,
    nats,
    quoted,
    rough,
    sd_of,
    simulated_range,
)
from bayestwin.reports.numbers import supported
from bayestwin.reports.text import bayes_factor
from bayestwin.results.audit import Curve, Estimate


@pytest.mark.parametrize(
    ("value", "error", "sd", "shown"),
    [
        (251.40512, 0.2, 7, "251.4"),
        (251.40512, 2, 7, "251"),
        (251.40512, 1e-9, 7, "251.41"),
        (-0.8731, 0.012, 0.15, "−0.87"),
        (2451545.31234, 0.0004, 0.02, "2451545.3123"),
        (123456.0, 40, 4000, "123460"),
        (-0.004, 0.03, 1, "0.00"),
        (1.2345e-12, 4e-14, 1e-13, "1.23e−12"),
        (1.0, 0, 0, "1"),
        (None, None, None, "undefined"),
    ],
)
def test_only_the_last_digit_is_uncertain(value, error, sd, shown):
    assert supported(value, error, sd) == shown


def test_a_bayes_factor_of_any_size_is_written():
    assert [*map(bayes_factor, (2.8483, -1, 5000))] == ["17.3", "0.368", "3.0 × 10²¹⁷¹"]
    assert bayes_factor(math.log(9.99e8)) == "1.0 × 10⁹"


def test_a_log_bayes_factor_ends_at_its_error():
    found = [nats(2.848312, se) for se in (0.00034, 0.0042, 0.096, 1.2)]
    assert found == ["2.848 ± 0.001", "2.848 ± 0.005", "2.8 ± 0.1", "3 ± 2"]
    assert [factor(2.848312, se) for se in (0.001, 0.05, 0.5)] == ["17.3", "17", "20"]
    assert [*map(rough, (4.04e10, 3249, -0.01234, 0))] == ["4.0 × 10¹⁰", "3,200", "−0.012", "0"]


def test_an_effective_size_is_never_rounded_up():
    assert [effective_size(ess) for ess in (396, 399.8, 997.2, 4500.0, None)] == [
        "396",
        "390",
        "990",
        "4,500",
        "–",
    ]


def test_a_change_that_rounds_to_zero_has_no_sign():
    assert [change(x, ".2f") for x in (-0.004, 0.1, -0.1)] == ["0.00", "+0.10", "−0.10"]
    assert [change(x, ".0%") for x in (0.004, 0.1)] == ["0%", "+10%"]


def test_a_quoted_mean_has_the_digits_of_its_interval():
    figures = {"mean": 2.9241, "sd": 0.243, "lower": 2.4712, "upper": 3.4189}
    errors = {"mean_error": 0.004, "sd_error": 0.003, "interval_error": 0.012}
    assert quoted(Estimate(name="b", **figures, **errors)) == "b = 2.92 (2.47 to 3.42)"


def test_a_far_tail_of_simulations_has_one_digit():
    assert simulated_range(0, 5.4e9, 81) == ["0", "5 × 10⁹"]
    assert simulated_range(0, 5.4e9, 1e9) == ["0", "5.4 × 10⁹"]


def test_an_sd_has_the_digits_of_its_mean_but_at_least_two():
    def shown(sd, mean_error):
        figures = {"mean": 0.0, "sd": sd, "lower": -1, "upper": 1, "interval_error": 0.1}
        return sd_of(Estimate(name="b", **figures, mean_error=mean_error, sd_error=0.002))

    assert [shown(0.1863, 0.006), shown(0.1863, 0.003), shown(0.612, 0.06)] == [
        "0.19",
        "0.186",
        "0.61",
    ]


def test_a_curve_that_hardly_moves_is_drawn_flat():
    x, y = (0.25, 1.0, 4.0), (10.353, 10.354, 10.355)
    curve = Curve(
        name="b",
        method="reweighted",
        model="one",
        against="other",
        as_written=1.0,
        values=x,
        log_bayes_factor=y,
        se=(0.001,) * 3,
        turns=(),
        warnings=(),
    )
    (chart,) = charts.curves([curve])
    assert chart.panels[0].y_limits == pytest.approx((9.854, 10.854))
