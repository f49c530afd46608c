<?xml version="1.0"?>
<!-- A solid uniform ball. Its mass and its radius of 0.1 m are chosen: the answers hold for any. -->
<robot name="ball">
  <link name="ball">
    <inertial>
      <mass value="1"/>
      <inertia ixx="0.004" iyy="0.004" izz="0.004" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <geometry><sphere radius="0.1"/></geometry>
    </collision>
  </link>
</robot>
