import io
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread

from condcov_report.plotting import marks
from condcov_report.plotting.panel import LARGE, Panel
from condcov_report.plotting.render import render

NAMES = ["$a_b$", "<script>", "{{ x }}", "`q` 'r' \"s\"", "价格", "Größe"]


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def test_names_show_literally():
    def draw(ax):
        marks.name_rows(ax, NAMES)
        ax.set(xlabel="$x^2$", title="bell\x07")

    assert {*NAMES, "$x^2$", "bell"} <= set(texts(render([Panel(draw)])))


def test_a_script_that_joins_its_letters_is_drawn_as_outlines():
    svg = render([Panel(lambda ax: ax.set_xlabel("العمر"))])
    assert not texts(svg) and b"DejaVuSans" in svg


def test_a_common_factor_or_offset_is_part_of_the_label():
    def draw(ax):
        ax.plot([1e-9, 3e-9], [1e8, 1e8 + 2])
        ax.set(xlabel="tiny", ylabel="shifted")

    assert {"tiny (×1e−9)", "shifted (+1e8)"} <= set(texts(render([Panel(draw)])))


def test_logarithmic_axes_have_plain_labels():
    shown = texts(render([Panel(lambda ax: ax.loglog([100, 1e4], [1e-8, 1e-5]))]))
    assert {"1,000", "10⁻⁶"} <= set(shown)


def test_long_labels_stay_inside_the_picture():
    long = [f"{i} {'W' * 60}" for i in range(8)]

    def draw(ax):
        marks.heat_map(ax, np.eye(8), label="Key")
        marks.name_rows(ax, long)
        ax.set(title="A title much too long for the room that is left for it here")

    picture = imread(io.BytesIO(render([Panel(draw, LARGE, 4)], "png", dpi=300)))
    picture[8:-8, 8:-8] = 1
    assert picture.min() == 1  # Its border is white.


def test_a_picture_does_not_depend_on_the_users_settings_and_leaves_them_alone():
    panel = Panel(lambda ax: marks.points(ax, [1, 2, 3], [3, 1, 2]))
    usual = render([panel])
    with matplotlib.rc_context({"axes.facecolor": "black", "font.size": 20}):
        assert render([panel]) == usual
        assert matplotlib.rcParams["font.size"] == 20


def test_a_scatter_is_bounded_but_keeps_the_extremes():
    x, y = np.random.default_rng(0).normal(size=(2, 50_000))
    ax = Figure().add_subplot()
    marks.points(ax, x, y)
    shown = ax.lines[0].get_ydata()
    assert len(shown) <= marks.MAX_POINTS + 4
    assert (shown.min(), shown.max()) == (y.min(), y.max())


@pytest.mark.parametrize("pattern", ["{}" + "x" * 60, "x" * 60 + "{}", "x" * 30 + "{}" + "y" * 30])
def test_shortened_names_stay_distinct(pattern):
    short = marks.labels(pattern.format(i) for i in range(12))
    assert len(set(short)) == 12 and max(map(len, short)) <= 24
