"""What a controller drives: PyBullet, the analytic models, or an FMU."""
