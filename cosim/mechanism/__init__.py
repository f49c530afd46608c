"""One immutable description of a machine, shared by every plant."""
