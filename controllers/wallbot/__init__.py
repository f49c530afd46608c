"""Control laws for the wall robot."""
