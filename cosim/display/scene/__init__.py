"""The 3D view. It reads results only."""
