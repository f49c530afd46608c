"""The example notebook, and the manual's page on Python, run and give the right results."""

import re
import runpy
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import cosim

ROOT = Path(__file__).resolve().parent.parent
NOTEBOOK = ROOT / "examples/reaction_wheel.ipynb"

# Run as a last cell, where the notebook's names are in scope.
CHECKS = """
assert result.status == "pass", result
assert 0 < result.gaps["exact"]["lean"].max < np.radians(0.005)
assert abs(engine.lean.iloc[-1]) < np.radians(0.1)

# The angular momentum about the hinge changes only by gravity's torque.
hinged = (ROD_MASS / 3 + WHEEL_MASS) * LENGTH**2
momentum = (hinged + hoop) * engine.lean_rate + hoop * engine.spin_rate
gravity = toppling * np.sin(engine.lean) / np.sin(np.radians(5))
early = engine.index <= 0.3
impulse = np.trapezoid(gravity[early], engine.index[early])
assert abs(momentum[early].iloc[-1] / impulse - 1) < 0.01

# The wheel's own momentum changes only by the motor's torque.
exact = result.runs["exact"].to_pandas()
gained = hoop * np.diff(exact.lean_rate + exact.spin_rate) / np.diff(exact.index)
speed = (exact.spin_rate.values[1:] + exact.spin_rate.values[:-1]) / 2
assert np.allclose(gained, 0.03 * (exact.motor_voltage.values[:-1] - 0.03 * speed) / 2, atol=1e-5)

outcomes = [row.succeeded for row in sweep.rows]
assert outcomes == sorted(outcomes) and outcomes[-1]
assert [row.outcome for row in sweep.rows if row["supply"] < floor] == ["failure"]

cosim.run(scenario, out="saved")
"""


def test_the_notebook_is_stored_without_outputs_and_its_element_is_short():
    cells = [c for c in nbformat.read(NOTEBOOK, 4).cells if c.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)
    (element,) = (cell.source for cell in cells if "kit.Element" in cell.source)
    assert len(element.splitlines()) < 20


@pytest.mark.slow
def test_the_notebook_balances_the_pendulum(tmp_path):
    notebook = nbformat.read(NOTEBOOK, 4)
    notebook.cells.append(nbformat.v4.new_code_cell(CHECKS))
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [o.get("data", {}) for cell in notebook.cells for o in cell.get("outputs", ())]
    assert sum("image/png" in data for data in shown) == 2
    assert sum("<table" in data.get("text/html", "") for data in shown) >= 4
    # This process has never seen the notebook's classes.
    assert "motor_current" in cosim.load(tmp_path / "saved").runs["engine"]


@pytest.mark.slow
def test_the_manuals_script_runs(tmp_path):
    page = (ROOT / "docs/python.md").read_text("utf-8")
    script = tmp_path / "script.py"
    script.write_text("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), "utf-8")
    names = runpy.run_path(str(script), run_name="__main__")
    assert names["result"].gaps["exact"]["swing"].max < 2e-3
    assert list(names["frame"].outcome) == ["success"] * 3
    assert names["frame"].swing_rms.is_monotonic_decreasing
