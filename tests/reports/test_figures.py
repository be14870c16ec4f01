from urllib.parse import unquote
from xml.etree.ElementTree import fromstring

import matplotlib
import pytest
import sample_records as sample

from bayestwin.reports.figures import evidence_figure, parameter_figure
from bayestwin.reports.svg import house_style
from bayestwin.results.records import DensityPlot

pytestmark = pytest.mark.filterwarnings("error")


def draw(figure, record):
    with house_style():
        return figure(record, context="a/case")


def labels(image):
    svg = fromstring(unquote(image.uri.partition(",")[2]))
    return " | ".join(text.text for text in svg.iterfind(".//{*}text"))


@pytest.mark.parametrize(
    "name", ["<b>a|b</b> [red]", "$x^$", r"$\alpha$ #1 50%", "質量", '"a" &lt;']
)
def test_a_name_stays_text(name):
    assert name in labels(draw(parameter_figure, sample.parameter(name)))


def test_alt_text_says_whether_the_band_holds():
    assert "stays inside its 95% band" in draw(parameter_figure, sample.parameter()).alt
    assert "leaves its 95% band" in draw(parameter_figure, sample.parameter(scale_error=-0.1)).alt


def test_only_what_was_recorded_is_labelled():
    assert "draws" not in labels(draw(parameter_figure, sample.parameter(density=None)))
    histogram = DensityPlot(edges=(0, 1, 2), heights=(0.4, 0.6), x=(), density=())
    assert "reference" not in labels(draw(parameter_figure, sample.parameter(density=histogram)))
    bare = sample.evidence(reference=None, interval=None, runs=())
    assert not {"reference", "runs", "95%"} & set(labels(draw(evidence_figure, bare)).split())


def test_the_users_settings_neither_leak_in_nor_change():
    expected = draw(evidence_figure, sample.evidence())
    with matplotlib.rc_context({"text.usetex": True, "figure.facecolor": "black"}):
        assert draw(evidence_figure, sample.evidence()) == expected
        assert matplotlib.rcParams["text.usetex"]
