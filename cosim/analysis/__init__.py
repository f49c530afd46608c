"""Metrics, gaps and verdicts, computed from recordings."""
