import contextlib
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cosim.base.errors import InputError
from cosim.base.units import show, to_si

quick = settings(max_examples=100, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("text", "unit", "value"),
    [
        ("30°", "rad", math.pi / 6),
        ("7000 RPM", "rad/s", 7000 * math.pi / 30),
        ("3 N·m", "N m", 3),
        ("−2 g cm²", "kg m^2", -2e-7),
        ("250 µs", "s", 2.5e-4),
        ("36 km/h", "m/s", 10),
        ("1 N m s/deg", "N m s", 180 / math.pi),
        ("5 %", "1", 0.05),
        ("30 mN m/A", "V s/rad", 0.03),
        ("2 mV/mA", "ohm", 2),
        ("150 µH", "Ω s", 1.5e-4),
    ],
)
def test_quantities_as_typed(text, unit, value):
    assert to_si(text, unit) == pytest.approx(value, rel=1e-12)


@pytest.mark.parametrize("value", ["15 Hz", "1,5", "7 000 rpm", "1e999", "3 rad/", True, math.nan])
def test_what_could_be_misread_is_refused(value):
    with pytest.raises(InputError):
        to_si(value, "rad/s")


@quick
@given(st.floats(1e-12, 1e9), st.sampled_from(["m", "rad", "rad/s", "m/s", "J", "N m", "1"]))
def test_what_is_shown_reads_back(value, unit):
    assert to_si(show(-value, unit), unit) == pytest.approx(-value, rel=5.1e-3, abs=0)
    assert to_si(f"{value!r} {unit}" if unit != "1" else repr(value), unit) == value


@quick
@given(st.text("0123456789.e-+ /^*mskgN°²(),"))
def test_any_text_is_a_finite_number_or_an_input_error(text):
    with contextlib.suppress(InputError):
        assert math.isfinite(to_si(text, "m"))
