<?xml version="1.0"?>
<!-- A thin uniform disc. Its mass and its radius of 0.5 m are chosen: the answer holds for any. -->
<robot name="disc">
  <link name="disc">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="2"/>
      <inertia ixx="0.125" iyy="0.25" izz="0.125" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
</robot>
