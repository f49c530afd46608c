"""Errors, units, signals, files and text: what every other package uses."""
