"""LQR along a path, for any robot."""
