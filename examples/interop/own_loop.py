"""The Gyrobot in PyBullet, righted from a lean by a loop of your own."""

import cosim

with cosim.open_plant("gyrobot/balance", plant="engine") as plant:
    print("inputs:", *(signal.header for signal in plant.inputs))
    y = plant.read()
    while plant.t < 2:
        y = plant.step({"tilt_rate_command": 6 * y.lean})
    print(f"lean after {plant.t:g} s: {y.lean:.5f} rad")
