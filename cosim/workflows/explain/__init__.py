"""Splitting a gap by its causes."""
