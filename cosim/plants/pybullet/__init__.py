"""The PyBullet plant. Nothing outside this package imports pybullet."""
