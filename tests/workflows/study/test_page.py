"""What a person reads of a study: its units, its scales and its table."""

import re
from dataclasses import replace

import pytest
from chromium import browser, page  # noqa: F401
from chromium import pytestmark as needs_chromium

import cosim
from cosim.cli import main
from cosim.workflows.study.report import render_study
from cosim.workflows.study.shown_units import as_shown

STUDY = """[variables.tip]
keys = "initial.y"
unit = "m"
highest = [0, 40]
tolerance = 30
[success]
y_max = "5 mm"
"""


def test_a_metric_has_one_unit_however_far_it_strays(study_file, trials, tmp_path, capsys):
    main(["study", str(study_file(STUDY)), "--out", str(tmp_path / "out")])
    for text in (capsys.readouterr().out, (tmp_path / "out/report.html").read_text()):
        text = " ".join(text.split())
        units = re.findall(r"y_max (?:\[(\w+)\]|is (?:at most )?[\d.]+ (\w+))", text)
        assert len(units) >= 3 and {"".join(unit) for unit in units} == {"mm"}
    assert "y_max [m]" in (tmp_path / "out/runs.csv").read_text()


@pytest.fixture
def result(study_file, trials):
    return cosim.study(study_file(STUDY))


def test_wild_failures_are_marked_at_the_edge_with_their_values(result):
    (axes,) = result.plot("y_max").axes
    low, high = axes.get_ylim()
    assert low < 1e3 * result.rows[0]["y_max"] < 5 < high < 10
    (marks,) = (line for line in axes.lines if line.get_gid() == "off-scale")
    wild = [row for row in result.rows if not row.succeeded]
    assert sorted(marks.get_xdata()) == sorted(row["tip"] for row in wild)
    assert "40000" in [text.get_text() for text in axes.texts]


@pytest.mark.slow
@needs_chromium
def test_thousands_of_rows_sort_filter_and_give_their_commands(result, page):  # noqa: F811
    good, bad = result.rows[:2]
    evil = replace(bad.finding, detail="</script><img src=x onerror=alert(1)>")
    rows = [
        replace(good, values={"tip": n, "y_max": (n * 37 % 5003) * 1e-6}, command=f"run '<b>{n}'")
        for n in range(1, 5001)
    ]
    rows[4320] = replace(rows[4320], finding=evil)
    page.set_content(render_study(as_shown(replace(result, rows=tuple(rows), answers=())), {}))
    first = page.locator("#runs tbody tr").first
    assert first.bounding_box()["y"] < page.viewport_size["height"]
    for _ in range(2):
        page.get_by_role("button", name="y_max [mm]").click()
    top = max(rows, key=lambda row: row["y_max"])
    assert first.locator("td").all_inner_texts()[2:4] == [str(top["tip"]), "5.002"]
    page.get_by_role("button", name="Next").click()
    first.click()
    assert page.inner_text("#runs pre") == sorted(rows, key=lambda r: -r["y_max"])[200].command
    page.get_by_label("Outcome").select_option("failure")
    assert page.locator("#runs tbody td").all_inner_texts()[::4] == ["4321", evil.detail]
