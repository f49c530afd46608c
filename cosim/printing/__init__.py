"""Equations on paper."""
