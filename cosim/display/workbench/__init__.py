"""The workbench: plots against time with one cursor, for the report, the viewer and the live view."""
