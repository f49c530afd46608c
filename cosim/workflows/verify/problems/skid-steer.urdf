<?xml version="1.0"?>
<!-- Four equally loaded wheels of radius 0.06 m at (±0.12, ±0.15) m. The masses are chosen. -->
<robot name="skid-steer">
  <link name="body">
    <inertial>
      <mass value="4"/>
      <inertia ixx="0.014" iyy="0.054" izz="0.067" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="front_left_wheel">
    <inertial>
      <mass value="0.2"/>
      <inertia ixx="0.000195" iyy="0.00036" izz="0.000195" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.06" length="0.03"/></geometry>
    </collision>
  </link>
  <joint name="front_left" type="continuous">
    <parent link="body"/>
    <child link="front_left_wheel"/>
    <origin xyz="0.12 0.15 0"/>
    <axis xyz="0 1 0"/>
  </joint>
  <link name="front_right_wheel">
    <inertial>
      <mass value="0.2"/>
      <inertia ixx="0.000195" iyy="0.00036" izz="0.000195" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.06" length="0.03"/></geometry>
    </collision>
  </link>
  <joint name="front_right" type="continuous">
    <parent link="body"/>
    <child link="front_right_wheel"/>
    <origin xyz="0.12 -0.15 0"/>
    <axis xyz="0 1 0"/>
  </joint>
  <link name="rear_left_wheel">
    <inertial>
      <mass value="0.2"/>
      <inertia ixx="0.000195" iyy="0.00036" izz="0.000195" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.06" length="0.03"/></geometry>
    </collision>
  </link>
  <joint name="rear_left" type="continuous">
    <parent link="body"/>
    <child link="rear_left_wheel"/>
    <origin xyz="-0.12 0.15 0"/>
    <axis xyz="0 1 0"/>
  </joint>
  <link name="rear_right_wheel">
    <inertial>
      <mass value="0.2"/>
      <inertia ixx="0.000195" iyy="0.00036" izz="0.000195" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.06" length="0.03"/></geometry>
    </collision>
  </link>
  <joint name="rear_right" type="continuous">
    <parent link="body"/>
    <child link="rear_right_wheel"/>
    <origin xyz="-0.12 -0.15 0"/>
    <axis xyz="0 1 0"/>
  </joint>
</robot>
