"""Running an FMU that another tool exported."""
