"""Scenario files, read into checked and typed objects."""
