"""The loop that steps one controller against one plant."""
