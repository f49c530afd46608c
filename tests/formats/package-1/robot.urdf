<?xml version='1.0' encoding='utf-8'?>
<robot name="block">
  <link name="body">
    <inertial>
      <origin xyz="2.168404344971009e-19 0.0 0.0" rpy="0.0 0.0 0.0" />
      <mass value="0.0027000000000000006" />
      <inertia ixx="4.5e-08" ixy="0.0" ixz="0.0" iyy="4.5e-08" iyz="0.0" izz="4.5e-08" />
    </inertial>
    <visual>
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/0-body-block-v0.stl" />
      </geometry>
      <material name="0-body-block-v0">
        <color rgba="0.7 0.7 0.72 1.0" />
      </material>
    </visual>
    <collision>
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/0-body-block-c0.stl" />
      </geometry>
    </collision>
  </link>
</robot>