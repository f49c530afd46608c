import numpy as np
from hypothesis import given
from hypothesis.extra.numpy import arrays

from cosim.results.folder import _lines


@given(arrays(np.float64, (3, 2)))
def test_every_number_reads_back_the_same(rows):
    for written in (rows, np.nan_to_num(rows)):
        read = [[float(cell) for cell in line.split(",")] for line in _lines(written).splitlines()]
        np.testing.assert_array_equal(read, written)
