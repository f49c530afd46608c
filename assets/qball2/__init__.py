"""The QBall 2's URDF, meshes and scenarios."""
