"""Measured logs, from the files that machines save to channels in SI units."""
