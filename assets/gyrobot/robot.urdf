<?xml version='1.0' encoding='utf-8'?>
<robot name="gyrobot">
  <link name="frame">
    <inertial>
      <origin xyz="0.0 0.0 -0.05" rpy="0.0 0.0 0.0" />
      <mass value="4.4" />
      <inertia ixx="0.012" ixy="0.0" ixz="0.0" iyy="0.012" iyz="0.0" izz="0.012" />
    </inertial>
    <visual name="chassis">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/0-frame-chassis-v0.stl" />
      </geometry>
      <material name="0-frame-chassis-v0">
        <color rgba="0.78 0.8 0.83 1.0" />
      </material>
    </visual>
    <visual name="drive_motor">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/0-frame-drive_motor-v1.stl" />
      </geometry>
      <material name="0-frame-drive_motor-v1">
        <color rgba="0.1 0.36 0.72 1.0" />
      </material>
    </visual>
    <visual name="belt">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/0-frame-belt-v2.stl" />
      </geometry>
      <material name="0-frame-belt-v2">
        <color rgba="0.11 0.12 0.14 1.0" />
      </material>
    </visual>
    <visual name="tilt_servo">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/0-frame-tilt_servo-v3.stl" />
      </geometry>
      <material name="0-frame-tilt_servo-v3">
        <color rgba="0.36 0.39 0.44 1.0" />
      </material>
    </visual>
    <visual name="battery">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/0-frame-battery-v4.stl" />
      </geometry>
      <material name="0-frame-battery-v4">
        <color rgba="0.1 0.36 0.72 1.0" />
      </material>
    </visual>
    <visual name="battery_straps">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/0-frame-battery_straps-v5.stl" />
      </geometry>
      <material name="0-frame-battery_straps-v5">
        <color rgba="0.11 0.12 0.14 1.0" />
      </material>
    </visual>
  </link>
  <link name="wheel">
    <inertial>
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <mass value="1.25" />
      <inertia ixx="0.018062500000000002" ixy="0.0" ixz="0.0" iyy="0.036125000000000004" iyz="0.0" izz="0.018062500000000002" />
    </inertial>
    <visual name="rim">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/1-wheel-rim-v0.stl" />
      </geometry>
      <material name="1-wheel-rim-v0">
        <color rgba="0.11 0.12 0.14 1.0" />
      </material>
    </visual>
    <visual name="axle">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/1-wheel-axle-v1.stl" />
      </geometry>
      <material name="1-wheel-axle-v1">
        <color rgba="0.36 0.39 0.44 1.0" />
      </material>
    </visual>
    <visual name="ribs">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/1-wheel-ribs-v2.stl" />
      </geometry>
      <material name="1-wheel-ribs-v2">
        <color rgba="0.78 0.8 0.83 1.0" />
      </material>
    </visual>
    <visual name="rolling_mark">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/1-wheel-rolling_mark-v3.stl" />
      </geometry>
      <material name="1-wheel-rolling_mark-v3">
        <color rgba="1.0 0.45 0.08 1.0" />
      </material>
    </visual>
    <visual name="shell">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/1-wheel-shell-v4.stl" />
      </geometry>
      <material name="1-wheel-shell-v4">
        <color rgba="0.4 0.68 0.95 0.25" />
      </material>
    </visual>
    <collision>
      <origin xyz="0.0 0.0 0.0" rpy="-1.5707963267948966 0.0 0.0" />
      <geometry>
        <cylinder radius="0.17" length="0.004" />
      </geometry>
    </collision>
  </link>
  <link name="gimbal">
    <inertial>
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <mass value="0.05" />
      <inertia ixx="0.0001" ixy="0.0" ixz="0.0" iyy="0.0001" iyz="0.0" izz="0.0001" />
    </inertial>
    <visual name="gimbal_ring">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/2-gimbal-gimbal_ring-v0.stl" />
      </geometry>
      <material name="2-gimbal-gimbal_ring-v0">
        <color rgba="0.85 0.18 0.14 1.0" />
      </material>
    </visual>
    <visual name="pivots">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/2-gimbal-pivots-v1.stl" />
      </geometry>
      <material name="2-gimbal-pivots-v1">
        <color rgba="0.36 0.39 0.44 1.0" />
      </material>
    </visual>
  </link>
  <link name="flywheel">
    <inertial>
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <mass value="2.4" />
      <inertia ixx="0.0015000000000000002" ixy="0.0" ixz="0.0" iyy="0.0030000000000000005" iyz="0.0" izz="0.0015000000000000002" />
    </inertial>
    <visual name="disc">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/3-flywheel-disc-v0.stl" />
      </geometry>
      <material name="3-flywheel-disc-v0">
        <color rgba="0.88 0.67 0.22 1.0" />
      </material>
    </visual>
    <visual name="shaft">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/3-flywheel-shaft-v1.stl" />
      </geometry>
      <material name="3-flywheel-shaft-v1">
        <color rgba="0.36 0.39 0.44 1.0" />
      </material>
    </visual>
    <visual name="spin_mark">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/3-flywheel-spin_mark-v2.stl" />
      </geometry>
      <material name="3-flywheel-spin_mark-v2">
        <color rgba="0.11 0.12 0.14 1.0" />
      </material>
    </visual>
  </link>
  <joint name="drive" type="continuous">
    <parent link="frame" />
    <child link="wheel" />
    <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
    <axis xyz="0.0 1.0 0.0" />
    <limit effort="3.0" velocity="1000000000.0" />
  </joint>
  <joint name="tilt" type="revolute">
    <parent link="frame" />
    <child link="gimbal" />
    <origin xyz="0.0 0.0 -0.05" rpy="0.0 0.0 0.0" />
    <axis xyz="1.0 0.0 0.0" />
    <limit effort="3.0" velocity="1000000000.0" lower="-0.47123889803846897" upper="0.47123889803846897" />
  </joint>
  <joint name="flywheel" type="continuous">
    <parent link="gimbal" />
    <child link="flywheel" />
    <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
    <axis xyz="0.0 1.0 0.0" />
    <limit effort="1000000000.0" velocity="1000000000.0" />
  </joint>
</robot>
