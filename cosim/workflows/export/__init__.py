"""Exporting a plant as an FMU."""
