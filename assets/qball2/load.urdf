<?xml version="1.0"?>
<!-- A uniform crate of 12 cm, hung by the middle of its lid. Every number is assumed. -->
<robot name="crate">
  <link name="body">
    <inertial>
      <origin xyz="0 0 -0.06"/>
      <mass value="0.5"/>
      <inertia ixx="0.0012" iyy="0.0012" izz="0.0012" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.06"/>
      <geometry><box size="0.12 0.12 0.12"/></geometry>
      <material name="wood"><color rgba="0.76 0.56 0.3 1"/></material>
    </visual>
    <collision>
      <origin xyz="0 0 -0.06"/>
      <geometry><box size="0.12 0.12 0.12"/></geometry>
    </collision>
  </link>
</robot>
