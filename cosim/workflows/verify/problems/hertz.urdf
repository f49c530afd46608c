<?xml version="1.0"?>
<!-- A solid ball of 1 kg. -->
<robot name="ball">
  <link name="ball">
    <inertial>
      <mass value="1"/>
      <inertia ixx="0.001" iyy="0.001" izz="0.001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <geometry><sphere radius="0.05"/></geometry>
    </collision>
  </link>
</robot>
