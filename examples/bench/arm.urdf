<!-- A motor swings one arm. These are its drawing's values, and the built arm differs. -->
<robot name="arm">
  <link name="stand">
    <visual><origin xyz="-0.04 0 0"/><geometry><box size="0.06 0.06 0.06"/></geometry></visual>
  </link>
  <link name="arm">
    <inertial>
      <origin xyz="0 0 -0.2"/>
      <mass value="0.5"/>
      <inertia ixx="0.004" iyy="0.004" izz="0.0001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 -0.17"/><geometry><box size="0.015 0.03 0.37"/></geometry></visual>
  </link>
  <joint name="pivot" type="continuous">
    <parent link="stand"/>
    <child link="arm"/>
    <axis xyz="1 0 0"/>
    <limit effort="2" velocity="50"/>
    <dynamics damping="0.01"/>
  </joint>
</robot>
