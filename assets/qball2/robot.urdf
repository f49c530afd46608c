<?xml version='1.0' encoding='utf-8'?>
<robot name="qball2">
  <link name="body">
    <inertial>
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <mass value="1.79" />
      <inertia ixx="0.03" ixy="0.0" ixz="0.0" iyy="0.03" iyz="0.0" izz="0.04" />
    </inertial>
    <visual name="cage">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/0-body-cage-v0.stl" />
      </geometry>
      <material name="0-body-cage-v0">
        <color rgba="0.13 0.14 0.16 1.0" />
      </material>
    </visual>
    <visual name="feet">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/0-body-feet-v1.stl" />
      </geometry>
      <material name="0-body-feet-v1">
        <color rgba="1.0 0.45 0.08 1.0" />
      </material>
    </visual>
    <visual name="front_arm">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/0-body-front_arm-v2.stl" />
      </geometry>
      <material name="0-body-front_arm-v2">
        <color rgba="1.0 0.45 0.08 1.0" />
      </material>
    </visual>
    <visual name="arms">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/0-body-arms-v3.stl" />
      </geometry>
      <material name="0-body-arms-v3">
        <color rgba="0.78 0.8 0.83 1.0" />
      </material>
    </visual>
    <visual name="motors">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/0-body-motors-v4.stl" />
      </geometry>
      <material name="0-body-motors-v4">
        <color rgba="0.36 0.39 0.44 1.0" />
      </material>
    </visual>
    <visual name="propellers">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/0-body-propellers-v5.stl" />
      </geometry>
      <material name="0-body-propellers-v5">
        <color rgba="0.13 0.14 0.16 1.0" />
      </material>
    </visual>
    <visual name="electronics">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/0-body-electronics-v6.stl" />
      </geometry>
      <material name="0-body-electronics-v6">
        <color rgba="0.08 0.5 0.28 1.0" />
      </material>
    </visual>
    <visual name="battery">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/0-body-battery-v7.stl" />
      </geometry>
      <material name="0-body-battery-v7">
        <color rgba="0.1 0.36 0.72 1.0" />
      </material>
    </visual>
    <visual name="propeller_discs">
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <mesh filename="meshes/0-body-propeller_discs-v8.stl" />
      </geometry>
      <material name="0-body-propeller_discs-v8">
        <color rgba="0.4 0.68 0.95 0.25" />
      </material>
    </visual>
    <collision>
      <origin xyz="0.0 0.0 0.062" rpy="0.0 0.0 0.0" />
      <geometry>
        <sphere radius="0.35" />
      </geometry>
    </collision>
    <collision>
      <origin xyz="0.1 0.0 -0.288" rpy="0.0 0.0 0.0" />
      <geometry>
        <sphere radius="0.012" />
      </geometry>
    </collision>
    <collision>
      <origin xyz="-0.1 0.0 -0.288" rpy="0.0 0.0 0.0" />
      <geometry>
        <sphere radius="0.012" />
      </geometry>
    </collision>
    <collision>
      <origin xyz="0.0 0.1 -0.288" rpy="0.0 0.0 0.0" />
      <geometry>
        <sphere radius="0.012" />
      </geometry>
    </collision>
    <collision>
      <origin xyz="0.0 -0.1 -0.288" rpy="0.0 0.0 0.0" />
      <geometry>
        <sphere radius="0.012" />
      </geometry>
    </collision>
  </link>
</robot>
