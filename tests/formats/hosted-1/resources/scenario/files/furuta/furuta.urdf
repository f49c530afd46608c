<?xml version="1.0"?>
<!-- A rotary pendulum with made-up dimensions. The arm and the pendulum are uniform rods. -->
<robot name="furuta">
  <link name="base">
    <inertial>
      <origin xyz="0 0 0.19"/>
      <mass value="2"/>
      <inertia ixx="0.025" iyy="0.025" izz="0.0016" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.19"/>
      <geometry><cylinder radius="0.04" length="0.38"/></geometry>
      <material name="grey"><color rgba="0.35 0.38 0.42 1"/></material>
    </visual>
  </link>
  <link name="arm">
    <inertial>
      <origin xyz="0.1 0 0"/>
      <mass value="0.3"/>
      <inertia ixx="0.00001" iyy="0.001" izz="0.001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0.1 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.008" length="0.2"/></geometry>
      <material name="blue"><color rgba="0.2 0.45 0.75 1"/></material>
    </visual>
  </link>
  <link name="rod">
    <inertial>
      <origin xyz="0 0 -0.15"/>
      <mass value="0.1"/>
      <inertia ixx="0.00075" iyy="0.00075" izz="0.000002" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.15"/>
      <geometry><cylinder radius="0.006" length="0.3"/></geometry>
      <material name="red"><color rgba="0.8 0.25 0.2 1"/></material>
    </visual>
  </link>
  <joint name="turn" type="continuous">
    <parent link="base"/>
    <child link="arm"/>
    <origin xyz="0 0 0.39"/>
    <axis xyz="0 0 1"/>
    <dynamics damping="0.002"/>
  </joint>
  <joint name="swing" type="continuous">
    <parent link="arm"/>
    <child link="rod"/>
    <origin xyz="0.2 0 0"/>
    <axis xyz="1 0 0"/>
  </joint>
</robot>
