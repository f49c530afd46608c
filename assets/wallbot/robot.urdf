<?xml version='1.0' encoding='utf-8'?>
<robot name="wallbot">
  <link name="body">
    <inertial>
      <origin xyz="0.033333333333333326 0.0 0.0" rpy="0.0 0.0 0.0" />
      <mass value="0.54" />
      <inertia ixx="0.00066796875" ixy="0.0" ixz="0.0" iyy="0.0008949908088235294" iyz="0.0" izz="0.001484375" />
    </inertial>
    <visual name="chassis">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/0-body-chassis-v0.stl" />
      </geometry>
      <material name="0-body-chassis-v0">
        <color rgba="0.1 0.36 0.72 1.0" />
      </material>
    </visual>
    <visual name="motors">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/0-body-motors-v1.stl" />
      </geometry>
      <material name="0-body-motors-v1">
        <color rgba="0.78 0.8 0.83 1.0" />
      </material>
    </visual>
    <visual name="gearboxes">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/0-body-gearboxes-v2.stl" />
      </geometry>
      <material name="0-body-gearboxes-v2">
        <color rgba="0.36 0.39 0.44 1.0" />
      </material>
    </visual>
    <visual name="battery">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/0-body-battery-v3.stl" />
      </geometry>
      <material name="0-body-battery-v3">
        <color rgba="0.11 0.12 0.14 1.0" />
      </material>
    </visual>
    <visual name="circuit">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/0-body-circuit-v4.stl" />
      </geometry>
      <material name="0-body-circuit-v4">
        <color rgba="0.08 0.5 0.28 1.0" />
      </material>
    </visual>
    <visual name="magnet">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/0-body-magnet-v5.stl" />
      </geometry>
      <material name="0-body-magnet-v5">
        <color rgba="0.85 0.18 0.14 1.0" />
      </material>
    </visual>
  </link>
  <link name="left_wheel">
    <inertial>
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <mass value="0.03" />
      <inertia ixx="4.6875000000000004e-06" ixy="0.0" ixz="0.0" iyy="9.375000000000001e-06" iyz="0.0" izz="4.6875000000000004e-06" />
    </inertial>
    <visual name="tyre">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/1-left_wheel-tyre-v0.stl" />
      </geometry>
      <material name="1-left_wheel-tyre-v0">
        <color rgba="0.11 0.12 0.14 1.0" />
      </material>
    </visual>
    <visual name="hub">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/1-left_wheel-hub-v1.stl" />
      </geometry>
      <material name="1-left_wheel-hub-v1">
        <color rgba="0.78 0.8 0.83 1.0" />
      </material>
    </visual>
    <visual name="rolling_mark">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/1-left_wheel-rolling_mark-v2.stl" />
      </geometry>
      <material name="1-left_wheel-rolling_mark-v2">
        <color rgba="1.0 0.45 0.08 1.0" />
      </material>
    </visual>
    <collision>
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <sphere radius="0.025" />
      </geometry>
    </collision>
  </link>
  <link name="right_wheel">
    <inertial>
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <mass value="0.03" />
      <inertia ixx="4.6875000000000004e-06" ixy="0.0" ixz="0.0" iyy="9.375000000000001e-06" iyz="0.0" izz="4.6875000000000004e-06" />
    </inertial>
    <visual name="tyre">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/2-right_wheel-tyre-v0.stl" />
      </geometry>
      <material name="2-right_wheel-tyre-v0">
        <color rgba="0.11 0.12 0.14 1.0" />
      </material>
    </visual>
    <visual name="hub">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/2-right_wheel-hub-v1.stl" />
      </geometry>
      <material name="2-right_wheel-hub-v1">
        <color rgba="0.78 0.8 0.83 1.0" />
      </material>
    </visual>
    <visual name="rolling_mark">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/2-right_wheel-rolling_mark-v2.stl" />
      </geometry>
      <material name="2-right_wheel-rolling_mark-v2">
        <color rgba="1.0 0.45 0.08 1.0" />
      </material>
    </visual>
    <collision>
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <sphere radius="0.025" />
      </geometry>
    </collision>
  </link>
  <link name="eraser">
    <inertial>
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <mass value="0.0" />
      <inertia ixx="0.0" ixy="0.0" ixz="0.0" iyy="0.0" iyz="0.0" izz="0.0" />
    </inertial>
    <visual name="felt">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/3-eraser-felt-v0.stl" />
      </geometry>
      <material name="3-eraser-felt-v0">
        <color rgba="0.36 0.39 0.44 1.0" />
      </material>
    </visual>
    <visual name="holder">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/3-eraser-holder-v1.stl" />
      </geometry>
      <material name="3-eraser-holder-v1">
        <color rgba="1.0 0.45 0.08 1.0" />
      </material>
    </visual>
    <collision>
      <origin xyz="0.0 0.0 0.005" rpy="0.0 0.0 0.0" />
      <geometry>
        <sphere radius="0.005" />
      </geometry>
    </collision>
  </link>
  <joint name="left_wheel" type="continuous">
    <parent link="body" />
    <child link="left_wheel" />
    <origin xyz="0.0 0.075 0.0" rpy="0.0 0.0 0.0" />
    <axis xyz="0.0 1.0 0.0" />
    <limit effort="0.25" velocity="1000000000.0" />
  </joint>
  <joint name="right_wheel" type="continuous">
    <parent link="body" />
    <child link="right_wheel" />
    <origin xyz="0.0 -0.075 0.0" rpy="0.0 0.0 0.0" />
    <axis xyz="0.0 1.0 0.0" />
    <limit effort="0.25" velocity="1000000000.0" />
  </joint>
  <joint name="eraser" type="fixed">
    <parent link="body" />
    <child link="eraser" />
    <origin xyz="0.1 0.0 -0.025" rpy="0.0 0.0 0.0" />
  </joint>
</robot>
