"""Scenes, pages and films. They read results, and never run a plant."""
