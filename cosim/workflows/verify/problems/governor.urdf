<?xml version="1.0"?>
<!-- The IFToMM library's stiff flyball governor: bars and a cube of 3000 kg/m³, and two point masses. -->
<robot name="governor">
  <link name="ground"/>
  <link name="shaft">
    <inertial>
      <origin xyz="0 0 0.5"/>
      <mass value="0.3"/>
      <inertia ixx="0.0250025" iyy="0.0250025" izz="5e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="sleeve">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="3"/>
      <inertia ixx="0.005" iyy="0.005" izz="0.005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="right_arm">
    <inertial>
      <origin xyz="0.5 0 0"/>
      <mass value="0.3"/>
      <inertia ixx="5e-06" iyy="0.0250025" izz="0.0250025" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="right_ball">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="5"/>
      <inertia ixx="0" iyy="0" izz="0" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="left_arm">
    <inertial>
      <origin xyz="-0.5 0 0"/>
      <mass value="0.3"/>
      <inertia ixx="5e-06" iyy="0.0250025" izz="0.0250025" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="left_ball">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="5"/>
      <inertia ixx="0" iyy="0" izz="0" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="shaft" type="continuous">
    <parent link="ground"/>
    <child link="shaft"/>
    <origin xyz="0 0 0"/>
    <axis xyz="0 0 1"/>
  </joint>
  <joint name="sleeve" type="prismatic">
    <parent link="shaft"/>
    <child link="sleeve"/>
    <origin xyz="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-1" upper="1" effort="0" velocity="0"/>
  </joint>
  <joint name="right" type="continuous">
    <parent link="shaft"/>
    <child link="right_arm"/>
    <origin xyz="0.05 0 1"/>
    <axis xyz="0 1 0"/>
  </joint>
  <joint name="right_tip" type="fixed">
    <parent link="right_arm"/>
    <child link="right_ball"/>
    <origin xyz="1 0 0"/>
  </joint>
  <joint name="left" type="continuous">
    <parent link="shaft"/>
    <child link="left_arm"/>
    <origin xyz="-0.05 0 1"/>
    <axis xyz="0 -1 0"/>
  </joint>
  <joint name="left_tip" type="fixed">
    <parent link="left_arm"/>
    <child link="left_ball"/>
    <origin xyz="-1 0 0"/>
  </joint>
</robot>
