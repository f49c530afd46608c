"""PyBullet's renderer and window. Nothing is simulated in them."""
