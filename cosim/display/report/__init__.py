"""The HTML report. It reads results only."""
