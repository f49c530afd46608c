<?xml version="1.0"?>
<!-- The IFToMM double four-bar, with z up. The scenario closes its two loops. -->
<robot name="four-bar">
  <link name="ground"/>
  <link name="crank1">
    <inertial>
      <origin xyz="0 0 0.5"/>
      <mass value="1"/>
      <inertia ixx="0.08333333333333333" iyy="0.08333333333333333" izz="0" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="crank2">
    <inertial>
      <origin xyz="0 0 0.5"/>
      <mass value="1"/>
      <inertia ixx="0.08333333333333333" iyy="0.08333333333333333" izz="0" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="crank3">
    <inertial>
      <origin xyz="0 0 0.5"/>
      <mass value="1"/>
      <inertia ixx="0.08333333333333333" iyy="0.08333333333333333" izz="0" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="coupler1">
    <inertial>
      <origin xyz="0.5 0 0"/>
      <mass value="1"/>
      <inertia ixx="0" iyy="0.08333333333333333" izz="0.08333333333333333" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="coupler2">
    <inertial>
      <origin xyz="0.5 0 0"/>
      <mass value="1"/>
      <inertia ixx="0" iyy="0.08333333333333333" izz="0.08333333333333333" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="pivot1" type="continuous">
    <parent link="ground"/>
    <child link="crank1"/>
    <origin xyz="0 0 0"/>
    <axis xyz="0 1 0"/>
  </joint>
  <joint name="pivot2" type="continuous">
    <parent link="ground"/>
    <child link="crank2"/>
    <origin xyz="1 0 0"/>
    <axis xyz="0 1 0"/>
  </joint>
  <joint name="pivot3" type="continuous">
    <parent link="ground"/>
    <child link="crank3"/>
    <origin xyz="2 0 0"/>
    <axis xyz="0 1 0"/>
  </joint>
  <joint name="pin1" type="continuous">
    <parent link="crank1"/>
    <child link="coupler1"/>
    <origin xyz="0 0 1"/>
    <axis xyz="0 1 0"/>
  </joint>
  <joint name="pin2" type="continuous">
    <parent link="crank2"/>
    <child link="coupler2"/>
    <origin xyz="0 0 1"/>
    <axis xyz="0 1 0"/>
  </joint>
</robot>
