"""Analytic plants: equations of motion, integration, trim and linearisation."""
