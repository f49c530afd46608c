"""The workbench: plots with one time cursor, for the report, the viewer and the live view."""
