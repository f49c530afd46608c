"""The page that compares results of one robot, each against the first."""
