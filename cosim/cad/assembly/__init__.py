"""Assembly files, which add links, masses and joints to STEP files and loose meshes."""
