"""Damaged logs of each format, and mistyped `[log]` tables: refused, or read as finite numbers."""

import gzip
import json
import tomllib

import numpy as np
import pytest
import tomli_w
from fuzz.fuzzing import fuzz
from fuzz.mutations import mutate_binary, mutate_bytes, mutate_data, mutate_number
from logs.test_log_formats import RECORDS, SIGNALS, save_7_3, ulog, write_bag
from made_logs import csv_text, read
from scipy.io import savemat

IN_ULOG = 'log.columns = { knee = "leg.x[1]", torque = "out_1.x[0]" }'
IN_BAG = 'log.columns = { knee = "/joint_states.position[knee]", torque = "/command.data" }'
# A file's name, what writes it, and its [log].
FORMATS = {
    "case.csv": (lambda path: path.write_text(csv_text()), ""),
    "case.csv.gz": (lambda path: path.write_bytes(gzip.compress(csv_text().encode(), mtime=0)), ""),
    "case.json": (lambda path: path.write_text(json.dumps(RECORDS)), ""),
    "case.jsonl": (lambda path: path.write_text("\n".join(map(json.dumps, RECORDS))), ""),
    "case.mat": (lambda path: savemat(path, {"run": SIGNALS}), ""),
    "case-7.3.mat": (lambda path: save_7_3(path, {"run": SIGNALS}), ""),
    "case.ulg": (lambda path: path.write_bytes(ulog()), IN_ULOG),
    "case.bag": (lambda path: write_bag(path, "bag"), IN_BAG),
    "case.sqlite3": (lambda path: write_bag(path, "sqlite3"), IN_BAG),
    "case-mcap": (lambda path: write_bag(path, "mcap"), IN_BAG),
}
TABLE = """[log]
start = 0.1
end = 0.9
settings.mass = { column = "m", unit = "g", scale = 1.0 }
files."*.csv" = { start = 0.2 }

[log.columns]
t = { column = "t", unit = "s" }
knee = { column = 2, scale = 0.5, offset = "-180 deg" }
knee_rate = false
torque = { value = 0.5 }
"""


def assert_usable(logs):
    for log in logs:
        for channel in (*log.inputs.values(), *log.measured.values()):
            assert np.isfinite([channel.t, channel.values]).all()
            assert (np.diff(channel.t) > 0).all()


def marked(name):
    is_slow = FORMATS[name][1] == IN_BAG or name.endswith(".mat")
    return pytest.param(name, marks=[pytest.mark.slow] * is_slow)


@pytest.mark.parametrize("name", [marked(name) for name in FORMATS])
def test_damaged_logs(tmp_path, name):
    (write, table), path = FORMATS[name], tmp_path / name
    write(path)
    files = {each: each.read_bytes() for each in sorted(path.glob("*")) or [path]}
    assert_usable(read(path, table))

    def case(rng, notes):
        hit = rng.choice(list(files))
        is_text = hit.suffix in (".csv", ".json", ".jsonl", ".yaml")
        mutate = rng.choice([mutate_bytes, mutate_number if is_text else mutate_binary])
        hit.write_bytes(mutate(rng, files[hit], notes))
        try:
            assert_usable(read(path, table))
        finally:
            hit.write_bytes(files[hit])

    fuzz(case, 6, "case")


def test_log_tables(tmp_path):
    header, *rows = csv_text().splitlines()
    (path := tmp_path / "case.csv").write_text(
        "\n".join([f"{header},m", *(f"{r},5" for r in rows)])
    )
    assert_usable(read(path, TABLE))

    def case(rng, notes):
        mutate_data(rng, data := tomllib.loads(TABLE), notes, only_numbers=rng.random() < 0.3)
        assert_usable(read(path, tomli_w.dumps(data)))

    fuzz(case, 20)
