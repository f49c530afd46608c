"""Controllers for the Gyrobot."""
