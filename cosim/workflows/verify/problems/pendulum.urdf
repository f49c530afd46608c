<?xml version="1.0"?>
<!-- The IFToMM simple pendulum: a point mass on a massless rod. -->
<robot name="pendulum">
  <link name="ground"/>
  <link name="bob">
    <inertial>
      <origin xyz="0 0 -1"/>
      <mass value="1"/>
      <inertia ixx="0" iyy="0" izz="0" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="pivot" type="continuous">
    <parent link="ground"/>
    <child link="bob"/>
    <origin xyz="0 0 0"/>
    <axis xyz="0 1 0"/>
  </joint>
</robot>
