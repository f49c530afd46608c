import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosim import InputError
from cosim.base.csv_table import read_table

UNITS = {"t": "s", "x": "m", "lean_rate": "rad/s"}


def read(folder, text, encoding="utf-8"):
    (folder / "log.csv").write_bytes(text.encode(encoding))
    table = read_table(folder / "log.csv", UNITS, ["t", "x"])
    table.check_increasing("t")
    return table


@pytest.mark.parametrize(
    "text",
    [
        "t,x\n0,0.25\n0.5,-1.5\n",
        "\ufeffRun 3, by Zoë\r\n\r\nTime (ms);note;X [mm]\r\n0;a;250\r\n;;\r\n500,0;b;-1500\r\n",
        "sep=;\nT [S];X [MM]\n0;250\n0,5;−1500\n",
        "time\tx\ns\tcm\n0\t25\n0,5\t-150\n",
        '"t","x_mm",\n"0","250",\n"0,5","-1500",\n',
        "t x\n0   0.25\n# paused\n0.5  -1.5e0\n",
    ],
)
def test_every_way_of_saving_gives_the_same_numbers(tmp_path, text):
    columns = read(tmp_path, text).columns
    assert np.array([columns["t"], columns["x"]]) == pytest.approx(
        np.array([[0, 0.5], [0.25, -1.5]])
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("t,y\n0,1\n", "the column 'x' is missing"),
        ("t,x\n", "no rows"),
        ("t,x\n0,1\n\n2,1\n1,1\n", "row 5: t runs backwards"),
        ("t,x\n0,1\n1,\n", "row 3, column 'x': the cell is empty"),
        ("t,x\n0,1\n1,nan\n", "'nan' is not a plain number"),
        ("t,x\n0,5,1,5\n", "more cells than the header"),
        ("t;x\n0,5;1.5\n", "different marks"),
        ("t;x\n1;1.250\n", "decimal or thousands"),
        ("t,x [kg]\n0,1\n", "column 'x': 'kg' is the wrong kind"),
        ("t,x,X\n0,1,2\n", "two columns"),
    ],
)
def test_a_doubt_is_named_and_not_guessed(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=8), st.sampled_from([",.", ";,", "\t,"]))
def test_numbers_come_back_exactly(tmp_path_factory, values, style):
    delimiter, mark = style
    rows = [f"{t + 0.5}{delimiter}{x!r}".replace(".", mark) for t, x in enumerate(values)]
    table = read(tmp_path_factory.getbasetemp(), "\n".join([f"t{delimiter}x", *rows]), "utf-16")
    assert table.columns["x"].tolist() == values
