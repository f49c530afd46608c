import bz2
import gzip
import lzma
import tomllib
import zipfile

import numpy as np
import pytest
from made_logs import KNEE, TORQUE, T, assert_whole, csv_text, read, read_text

from cosim.base.csv_table import read_table
from cosim.base.errors import InputError

ROWS = range(100)
BY_PLACE = "[log.columns]\nt = 1\nknee = 2\ntorque = 3"


@pytest.mark.parametrize(
    "stamps",
    [
        [f"1766661234.{k:02d}0000123" for k in ROWS],
        [1766661234120 + 10 * k for k in ROWS],
        [1766661234120001 + 10**4 * k for k in ROWS],
        [1766661234120000123 + 10**7 * k for k in ROWS],
        [f"2025-12-31T23:59:59.{k:02d}+01:00" for k in ROWS],
        [f"2025-12-31 23:59:59.{k:02d}0000001" for k in ROWS],
        [f"23:59:59.{k + 50}" if k < 50 else f"00:00:00.{k - 50:02d}" for k in ROWS],
    ],
)
def test_any_clock_keeps_its_digits(tmp_path, stamps):
    log = read_text(tmp_path, csv_text(t=stamps))
    assert_whole(log)
    assert log.notes == ()


@pytest.mark.parametrize("pack", [gzip, bz2, lzma, zipfile])
def test_compressed(tmp_path, pack):
    path = tmp_path / f"log.csv.{ {gzip: 'gz', bz2: 'bz2', lzma: 'xz', zipfile: 'zip'}[pack] }"
    if pack is zipfile:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("run/log.csv", csv_text())
            archive.writestr("__MACOSX/run/._log.csv", "junk")
    else:
        path.write_bytes(pack.compress(csv_text().encode()))
    assert_whole(*read(path))
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="cut short"):
        read(path)


@pytest.mark.slow
def test_a_bomb_is_refused(tmp_path):
    (path := tmp_path / "log.csv.bz2").write_bytes(bz2.compress(b"0" * 10**6) * 3000)
    with pytest.raises(InputError, match="unpacks to over the limit"):
        read(path)


@pytest.mark.parametrize("between", [",", ";", "\t", " ", ", "])
@pytest.mark.parametrize("header", ["", "Run 7", "# made by hand\na|b|c"])
def test_columns_by_place(tmp_path, between, header):
    text = csv_text(header.replace("|", between), between=between)
    assert_whole(read_text(tmp_path, text, BY_PLACE))
    if "," not in between:
        assert_whole(read_text(tmp_path, text.replace(".", ","), BY_PLACE))


@pytest.mark.parametrize(
    ("heading", "entry", "factor", "offset"),
    [
        ("Angle [deg]", '"angle"', np.pi / 180, 0),
        ("angle_deg", '"angle_deg"', np.pi / 180, 0),
        ("angle_deg", '{ column = "angle_deg", scale = 0.5 }', 0.5, 0),
        ("a (deg)", "{ column = 2, scale = -1 }", -np.pi / 180, 0),
        ("a [counts]", '{ column = "a", scale = 0.5, offset = "90 deg" }', 0.5, np.pi / 2),
        ("q[1]", '{ column = "q[1]", unit = "mrad", scale = 2, offset = 1 }', 0.002, 1),
        ("/leg/pos", '"/leg/pos"', 1, 0),
    ],
)
def test_scale_unit_and_offset(tmp_path, heading, entry, factor, offset):
    log = read_text(tmp_path, csv_text(f"t,{heading},torque"), f"[log.columns]\nknee = {entry}")
    assert log.measured["knee"].values == pytest.approx(KNEE * factor + offset)


def test_a_rate_a_constant_input_and_an_accelerometer_in_g(tmp_path):
    columns = 'torque = { value = "2 mNm" }\nknee = false'
    text = csv_text("n,knee,leg_imu_az [g]", t=ROWS)
    log = read_text(tmp_path, text, f'[log]\nrate = "100 Hz"\n[log.columns]\n{columns}')
    assert log.inputs["torque"].held(T) == pytest.approx(0.002)
    assert list(log.measured) == ["leg_imu_az"]
    assert log.measured["leg_imu_az"].t == pytest.approx(T)
    assert log.measured["leg_imu_az"].values == pytest.approx(9.80665 * TORQUE)


def test_each_file_has_its_own_range_and_settings(tmp_path):
    toml = """
        log = { start = "100 ms", end = 0.7, settings = { gravity = 9.8, "a.b" = 1 }, files = {
        "b*.csv" = { start = 0.3, settings.a.b = 2 }, "a.csv" = {} }, test.end = 0.5 }
    """.replace("{\n", "{")
    first, second = (read_text(tmp_path, csv_text(), toml, name) for name in ("a.csv", "b1.csv"))
    assert_whole(first, slice(10, 71))
    assert_whole(second, slice(30, 71))
    assert_whole(*read(tmp_path / "b1.csv", toml, test=True), slice(30, 51))
    assert (first.settings, second.settings) == tuple({"gravity": 9.8, "a.b": n} for n in (1, 2))
    assert "No table of [log.files]" in read_text(tmp_path, csv_text(), toml, "aa.csv").notes[0]


@pytest.mark.parametrize("lost", [2, 5, 9, 10, 12, 20])
def test_a_cut_last_row_is_dropped(tmp_path, lost):
    log = read_text(tmp_path, csv_text()[:-lost] + "\0" * (lost % 2))
    assert_whole(log, slice(99))
    assert log.notes == ("Dropped the last row, 101, which is cut short.",)


def test_a_whole_last_row_needs_no_line_end(tmp_path):
    assert_whole(read_text(tmp_path, csv_text()[:-1]))


def test_missing_cells_leave_each_channel_its_own_times(tmp_path):
    text = "t,knee,torque,knee_rate\n0,9,,\n.1,,1,\n.2,2,NaN,\n.3,#N/A,3,\n.4,4,,\n,5,5,\n"
    log = read_text(tmp_path, text)
    knee, torque = log.measured["knee"], log.inputs["torque"]
    assert [*knee.t, *knee.values] == pytest.approx([0, 0.2, 2, 4])
    assert [*torque.t, *torque.values] == pytest.approx([0, 0.1, 1, 3])
    for said in ("3 of 6 for knee", "Dropped knee_rate", "the first 0.1 s"):
        assert said in " ".join(log.notes)


def test_rows_written_twice_count_once(tmp_path):
    header, *rows = csv_text().splitlines(keepends=True)
    log = read_text(tmp_path, header + "".join(2 * row for row in rows))
    assert_whole(log)
    assert "Dropped 100 rows" in log.notes[0]


@pytest.mark.parametrize("tick", [0.05, 0.0156])
def test_a_coarse_clock_is_spread_evenly(tmp_path, tick):
    log = read_text(tmp_path, csv_text(t=np.floor((T + 0.021) / tick) * tick))
    assert log.measured["knee"].t == pytest.approx(T, abs=1e-3)
    assert "evenly spaced" in log.notes[0]


def test_an_angle_is_unwrapped(tmp_path):
    log = read_text(tmp_path, csv_text(knee=(20 * T + np.pi) % (2 * np.pi) - np.pi))
    assert log.measured["knee"].values == pytest.approx(20 * T, abs=1e-6)


def test_the_draft_can_be_pasted(tmp_path):
    text = csv_text('stamp,"pos ""1""",tau_meas')
    with pytest.raises(InputError, match="'torque' is missing") as refusal:
        read_text(tmp_path, text)
    draft = str(refusal.value).split("\n\n")[1]
    assert tomllib.loads(draft)["log"]["columns"].keys() == {"t", "knee", "torque"}
    assert_whole(read_text(tmp_path, text, draft))


@pytest.mark.parametrize(
    ("text", "toml", "said"),
    [
        ("t,knee,torque\n0,1,1\n1,x,1\n", "", "row 3, column 'knee': 'x' is not a plain number"),
        ("t,knee,torque\n1,1,1\n0,1,1\n", "", "row 3: t runs backwards"),
        ("t,knee,torque\n01/02/2024 10:00:00,1,1\n", "", "row 2, column 't'.* is not a time"),
        ("t,knee,knee,torque\n0,1,1,1\n", "", "two columns are named 'knee'"),
        ("t,knee,torque\n0,1,\n", "", "torque has no values"),
        ("t,knee [m],torque\n0,1,1\n", "", "wrong kind of unit"),
        ("t;knee;torque\n0;1.234;1\n", "", "decimal or thousands"),
        (csv_text(), "log.start = 5", "spans 0.99 s"),
        (csv_text(), "log = { start = 5, end = 4 }", "ends before it starts"),
        (csv_text(), "log.columns.knee = 0", "line 1, log.columns.knee: .* counting from 1"),
        (csv_text(), "log.columns.knee = 4", "knee is column 4, but there are 3"),
        (csv_text(), 'log.columns.kne = "a"', "Did you mean 'knee'"),
        (csv_text(), 'log.columns.knee = "knea"', "Did you mean 'knee'"),
        (csv_text(), 'log.settings.gravity.column = "knee"', "not one constant"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals_name_the_cause(tmp_path, text, toml, said):
    with pytest.raises(InputError, match=said):
        read_text(tmp_path, text, toml)


@pytest.mark.parametrize("suffix", ["csv", "json", "mat", "gz", "zip", "ulg", "bag", "mcap", "db3"])
@pytest.mark.slow
def test_junk_gets_a_short_refusal(tmp_path, suffix):
    for content in (b"", np.random.default_rng(1).bytes(5000), b"x" * 200_000, b"[" * 9000):
        (path := tmp_path / f"log.{suffix}").write_bytes(content)
        with pytest.raises(InputError) as refusal:
            read(path)
        assert len(str(refusal.value)) < 600


@pytest.mark.slow
def test_messages_about_a_wide_file_are_short(tmp_path):
    names = ",".join(["n" * 5000, *(f"sensor{k}" for k in range(10_000))])
    row = ",0" * 10_001
    assert len(read_text(tmp_path, f"t,knee,torque,{names}\n0,1,1{row}\n").notes[0]) < 300
    with pytest.raises(InputError) as refusal:
        read_text(tmp_path, f"t,a,b,{names}\n0,1,1{row}\n")
    assert len(str(refusal.value)) < 1000


@pytest.mark.parametrize(
    "text",
    [
        "Bench, run 7\n\nTIME [ms];Knee (deg);TORQUE;note\n5;1,5;2;a\n;;;\n# pause\n15;−2,25;3;b",
        't,knee,torque\nms,deg,N m\n"0", 1.5 ,2\n10,1e1,3,\n',
        "t_ms knee/deg torque\n0 1 2\n10 2 3\n",
    ],
)
def test_a_log_reads_as_any_other_table_does(tmp_path, text):
    log = read_text(tmp_path, text)
    table = read_table(tmp_path / "log.csv", {"t": "s", "knee": "rad", "torque": "N m"}, []).columns
    assert log.measured["knee"].t == pytest.approx(table["t"] - table["t"][0])
    assert log.measured["knee"].values.tolist() == table["knee"].tolist()
    assert log.inputs["torque"].values.tolist() == table["torque"].tolist()
