"""The Gyrobot: a saucer wheel steered by a gimbaled flywheel."""
