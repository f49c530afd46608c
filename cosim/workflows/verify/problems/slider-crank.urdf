<?xml version="1.0"?>
<!-- The IFToMM library's spatial slider-crank. Two hinges and a massless cross make the universal joint. -->
<robot name="slider_crank">
  <link name="ground"/>
  <link name="crank">
    <inertial>
      <origin xyz="0 0 0.04"/>
      <mass value="0.12"/>
      <inertia ixx="0.0001" iyy="0.0001" izz="1e-05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="slider">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="2"/>
      <inertia ixx="0.0001" iyy="0.0001" izz="0.0001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="cross"/>
  <link name="rod">
    <inertial>
      <origin xyz="0 0 0.15"/>
      <mass value="0.5"/>
      <inertia ixx="0.004" iyy="0.004" izz="0.0004" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="crank" type="continuous">
    <parent link="ground"/>
    <child link="crank"/>
    <origin xyz="0 0.1 0.12"/>
    <axis xyz="1 0 0"/>
  </joint>
  <joint name="slider" type="prismatic">
    <parent link="ground"/>
    <child link="slider"/>
    <origin xyz="0 0 0"/>
    <axis xyz="1 0 0"/>
    <limit lower="-1" upper="1" effort="0" velocity="0"/>
  </joint>
  <joint name="swivel" type="continuous">
    <parent link="slider"/>
    <child link="cross"/>
    <origin xyz="0 0 0"/>
    <axis xyz="1 0 0"/>
  </joint>
  <joint name="swing" type="continuous">
    <parent link="cross"/>
    <child link="rod"/>
    <origin xyz="0 0 0"/>
    <axis xyz="0 1 0"/>
  </joint>
</robot>
