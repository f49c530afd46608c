"""Mesh files, their mass properties and their collision shapes."""
