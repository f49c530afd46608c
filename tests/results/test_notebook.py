"""Results as text, frames, figures and notebook cards."""

import base64
import math
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import cosim

FURUTA = Path(__file__).parents[2] / "examples/furuta"
HOSTILE = "<script>$a_b$</script>"


@pytest.fixture(scope="module")
def result():
    changes = {"duration": 0.3}
    return cosim.compare(FURUTA / "swing.toml", overrides=changes, explain=True, replay=0.1, jobs=1)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    file = tmp_path_factory.mktemp("study") / "sweep.toml"
    file.write_text(
        f"format = 1\nscenario = '{FURUTA / 'swing.toml'}'\nplant = 'exact'\n"
        "metrics = ['swing_rms', 'turn_mean']\n"
        "[variables.start]\nkeys = 'initial.swing'\nvalues = [0.1, 0.2]\n",
        "utf-8",
    )
    return cosim.study(file, overrides={"duration": 0.1}, jobs=1)


def test_nothing_dumps_its_arrays(result, study):
    (urdf,) = FURUTA.glob("*.urdf")
    things = [
        *(result, result.runs["engine"], result.gaps["exact"]["swing"], study),
        *(result.explanation, result.explanation.splits["exact"]["swing"]),
        *(result.horizons["exact"], cosim.linearize(FURUTA / "swing.toml")),
        *(cosim.inspect(urdf), cosim.diff(urdf, urdf)),
        replace(cosim.diff(urdf, urdf), results=(result, result)),
    ]
    for text in map(repr, things):
        assert len(text) < 2000
        assert text.count("\n") < 10
        assert "array(" not in text
    assert result.verdict in repr(result)


def test_frames_hold_the_same_numbers_as_copies(result, study):
    run, frame = result.runs["engine"], result.runs["engine"].to_pandas()
    assert (frame.index == run.t).all()
    assert (frame["swing"] == run["swing"]).all()
    assert frame.attrs["units"]["swing_rate"] == "rad/s"
    frame.iloc[0, 0] = 77.0
    assert run.data[0, 1] != 77
    gap, row = result.gaps["exact"]["swing"], result.to_pandas().loc["exact", "swing"]
    assert (row["max"], row["rms"], row["unit"]) == (gap.max, gap.rms, "rad")
    runs = study.to_pandas()
    assert list(runs["start"]) == [0.1, 0.2]
    assert list(runs["swing_rms"]) == [row["swing_rms"] for row in study.rows]
    assert list(runs["outcome"]) == [row.outcome for row in study.rows]


def test_figures_draw_what_is_asked_for_and_show_without_pyplot(result, study):
    def titles(figure):
        return [axes.get_title("left") for axes in figure.axes]

    figure = result.runs["exact"].plot("swing", "turn")
    assert titles(figure) == ["swing", "turn"]
    assert (figure.axes[0].lines[0].get_xdata() == result.runs["exact"].t).all()
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert len(result.plot(["turn"]).axes[0].lines) >= len(result.runs)
    assert result.plot("swing", figure="gaps").axes[0].get_yscale() == "log"
    (axes,) = study.plot("swing_rms").axes
    assert "°" in axes.get_ylabel() + axes.get_title("left")
    degrees = [math.degrees(row["swing_rms"]) for row in study.rows]
    assert list(axes.lines[0].get_ydata()) == pytest.approx(degrees, rel=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda result: result.plot("swign"), "Did you mean 'swing'"),
        (lambda result: result.runs["engine"].plot(3), "name as text"),
        (lambda result: result.plot(figure="gap"), "Did you mean 'gaps'"),
        (lambda result: result.plot(figure="path"), "no path"),
        (lambda result: replace(result, gaps={}).to_pandas(), "no gaps"),
    ],
)
def test_a_bad_request_is_refused(result, call, message):
    with pytest.raises(cosim.InputError, match=message):
        call(result)


def test_cards_have_tables_and_plots_and_keep_text_as_text(result, study):
    for card in (
        replace(result, scenario=HOSTILE, verdict=HOSTILE, warnings=(HOSTILE,))._repr_html_(),
        replace(study, study=HOSTILE, sentences=(HOSTILE,), warnings=(HOSTILE,))._repr_html_(),
    ):
        assert "<script" not in card
        assert card.count("&lt;script&gt;") == 3
        assert "<table>" in card
        assert b"swing" in base64.b64decode(re.search(r'base64,([^"]+)', card)[1])


@pytest.mark.slow
def test_pandas_and_matplotlib_load_only_on_use():
    code = (
        f"import sys, cosim; cosim.study; r = cosim.run({str(FURUTA / 'swing.toml')!r}, "
        "plant='exact', overrides={'duration': 0.05}); repr(r); "
        "assert not {'pandas', 'matplotlib'} & set(sys.modules); "
        "r.plot(); assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)
