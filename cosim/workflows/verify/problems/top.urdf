<?xml version="1.0"?>
<!-- Terze, Müller and Zlatar (2016). Three hinges and two massless rings make the pivot. -->
<robot name="top">
  <link name="ground"/>
  <link name="outer_ring"/>
  <link name="inner_ring"/>
  <link name="top">
    <inertial>
      <origin xyz="0 1 0"/>
      <mass value="15"/>
      <inertia ixx="0.234375" iyy="0.46875" izz="0.234375" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="precession" type="continuous">
    <parent link="ground"/>
    <child link="outer_ring"/>
    <origin xyz="0 0 0"/>
    <axis xyz="0 0 1"/>
  </joint>
  <joint name="nutation" type="continuous">
    <parent link="outer_ring"/>
    <child link="inner_ring"/>
    <origin xyz="0 0 0"/>
    <axis xyz="1 0 0"/>
  </joint>
  <joint name="spin" type="continuous">
    <parent link="inner_ring"/>
    <child link="top"/>
    <origin xyz="0 0 0"/>
    <axis xyz="0 1 0"/>
  </joint>
</robot>
