"""Reading STEP files."""
