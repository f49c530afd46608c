"""The wall robot's scenarios and URDF."""
