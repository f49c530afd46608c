"""The Gyrobot's scenarios and URDF."""
