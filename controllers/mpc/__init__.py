"""Model predictive control of any robot."""
