"""The Furuta pendulum with a python-control law, and with models from SciPy and a MAT file."""

import tempfile
from pathlib import Path

import control
from scipy import signal

import cosim

SCENARIO = Path(__file__).parent.parent / "furuta/balance.toml"

model = cosim.linearize(SCENARIO)
gains, _, _ = control.lqr(model.to_control(), [[1, 0, 0, 0], [0, 10, 0, 0], [0] * 4, [0] * 4], 10)
errors = [f"{state}_error" for state in model.states]
smoothing = control.ss(control.tf(300, [1, 300]))
law = control.ss(smoothing * gains, inputs=errors, outputs=model.inputs)
result = cosim.compare(SCENARIO, overrides={"controller.use": law})
print(result.verdict)

sampled = signal.StateSpace(model.A, model.B, model.C, model.D).to_discrete(0.005)
with tempfile.TemporaryDirectory() as folder:
    model.save(Path(folder, "plant.mat"))
    for linear in ({"use": sampled, "outputs": model.outputs}, {"use": Path(folder, "plant.mat")}):
        changes = {"controller.use": law, "linear": linear}
        gaps = cosim.compare(SCENARIO, models=["linear"], overrides=changes).gaps
        print(f"linear model's gap in swing: {gaps['linear']['swing'].max:.5f} rad")
