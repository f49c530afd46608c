"""Rigid contact with Coulomb friction, impacts and joint stops, for the exact model."""
