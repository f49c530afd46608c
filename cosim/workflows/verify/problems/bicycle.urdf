<?xml version="1.0"?>
<!-- Meijaard, Papadopoulos, Ruina and Schwab (2007), with z up and the origin at the rear hub. -->
<robot name="bicycle">
  <link name="frame">
    <inertial>
      <origin xyz="0.3 0 0.6"/>
      <mass value="85"/>
      <inertia ixx="9.2" iyy="11" izz="2.8" ixy="0" ixz="-2.4" iyz="0"/>
    </inertial>
  </link>
  <link name="rear_wheel">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="2"/>
      <inertia ixx="0.0603" iyy="0.12" izz="0.0603" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="fork">
    <inertial>
      <origin xyz="-0.2 0 0.7"/>
      <mass value="4"/>
      <inertia ixx="0.05892" iyy="0.06" izz="0.00708" ixy="0" ixz="0.00756" iyz="0"/>
    </inertial>
  </link>
  <link name="front_wheel">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="3"/>
      <inertia ixx="0.1405" iyy="0.28" izz="0.1405" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="rear" type="continuous">
    <parent link="frame"/>
    <child link="rear_wheel"/>
    <origin xyz="0 0 0"/>
    <axis xyz="0 1 0"/>
  </joint>
  <joint name="steer" type="continuous">
    <parent link="frame"/>
    <child link="fork"/>
    <origin xyz="1.1 0 -0.3"/>
    <axis xyz="-0.3090169943749474 0 0.9510565162951535"/>
  </joint>
  <joint name="front" type="continuous">
    <parent link="fork"/>
    <child link="front_wheel"/>
    <origin xyz="-0.08 0 0.35"/>
    <axis xyz="0 1 0"/>
  </joint>
</robot>
