"""The Gyrobot in PyBullet, righted from a lean by a loop of your own."""

import cosim

with cosim.open_plant("gyrobot/balance", plant="engine") as plant:
    print("inputs:", *(signal.header for signal in plant.inputs))
    y = plant.read()
    while plant.t < 5:
        y = plant.step({"tilt_rate_command": 1.4 * y.lean - 0.7 * y.lean_rate})
    print(f"lean after {plant.t:g} s: {y.lean:.5f} rad")
