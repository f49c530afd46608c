"""Steps the robots of a team together."""
