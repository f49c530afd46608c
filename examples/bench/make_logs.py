"""Writes two logs of the arm in arm.urdf, as a bench's logger would save them.

    python examples/bench/make_logs.py

The arm here shares no code with cosim, and has what the URDF lacks: dry friction and a late motor.
"""

import csv
import math
import random
from pathlib import Path

MASS, REACH, OWN_INERTIA = 0.5, 0.2, 0.0055  # [kg], [m], [kg m^2]; the URDF has 0.004
DAMPING, FRICTION = 0.015, 0.03  # [N m s/rad], [N m]; the URDF has 0.01 and none
DELAY = 2  # rows from a command to its torque
PERIOD, STEPS, ROWS = 0.01, 100, 1200  # [s] between rows, integration steps in each, and rows
COUNTS = 4096  # of the encoder in a turn
INERTIA = OWN_INERTIA + MASS * REACH**2


def advanced(angle: float, rate: float, torque: float) -> tuple[float, float]:
    """One row later. Friction takes away speed, but never reverses it."""
    step = PERIOD / STEPS
    for _ in range(STEPS):
        angle += rate * step / 2
        rate += (torque - MASS * 9.81 * REACH * math.sin(angle) - DAMPING * rate) / INERTIA * step
        rate = math.copysign(max(abs(rate) - FRICTION / INERTIA * step, 0.0), rate)
        angle += rate * step / 2
    return angle, rate


def write_log(name: str, seed: int, spike: int | None = None) -> None:
    chance = random.Random(seed)
    levels = [round(chance.uniform(-250, 250)) for _ in range(ROWS)]  # [mN m]
    commands = [0] * 20 + [levels[row // 30] for row in range(ROWS)]
    angle = rate = 0.0
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        log = csv.writer(file)
        log.writerow(["stamp", "enc0_deg", "mot0_cmd_mNm", "board_temp"])
        for row in range(ROWS):
            counts = round(angle / math.tau * COUNTS + chance.gauss(0, 0.7)) + 512 * (row == spike)
            stamp = 1_760_000_000 + 600 * seed + row * PERIOD
            log.writerow([f"{stamp:.3f}", f"{counts * 360 / COUNTS:.3f}", commands[row], 31])
            angle, rate = advanced(angle, rate, commands[max(row - DELAY, 0)] / 1000)


if __name__ == "__main__":
    write_log("monday.csv", seed=1, spike=417)
    write_log("tuesday.csv", seed=2)
    print("Wrote monday.csv and tuesday.csv.")
