"""Runs that are watched, and steered, as they happen."""
