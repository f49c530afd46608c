"""Sensors, and the estimates that controllers run on."""
