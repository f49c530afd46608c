"""Judging, explaining and replaying a team, robot by robot."""
