"""Reference paths."""
