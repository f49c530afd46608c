"""Reading URDF and xacro files."""
