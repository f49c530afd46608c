import numpy as np
import pytest

from cosim.workflows.live.plots import legible


@pytest.mark.parametrize(
    ("unit", "values", "title", "shown"),
    [
        ("m/s", [4.26999, 4.270012], "v − 4.27 m/s [1e-5 m/s]", [-1, 1.2]),
        ("1", [-0.5001, -0.4997], "v + 0.4999 [1e-4]", [-2, 2]),
        ("N", [-1e-6, 2e-6], "v [1e-6 N]", [-1, 2]),
        ("m", [0.001, 0.003], "v [mm]", [1, 3]),
        ("N", [2.0, 2.0], "v [N]", [2, 2]),
        ("N", [], "v [N]", []),
    ],
)
def test_a_plot_is_scaled_so_that_its_ticks_differ(unit, values, title, shown):
    written, (curve, _) = legible("v", unit, [np.array(values), np.array([np.nan])])
    assert (written, curve.tolist()) == (title, pytest.approx(shown))
