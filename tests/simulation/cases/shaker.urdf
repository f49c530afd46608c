<robot name="shaker">
  <link name="base">
    <inertial><mass value="4"/><inertia ixx="0.03" iyy="0.03" izz="0.05" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><geometry><box size="0.3 0.3 0.05"/></geometry></collision>
  </link>
  <link name="rotor">
    <inertial>
      <origin xyz="0.0001 0 0"/>
      <mass value="0.2"/><inertia ixx="0.001" iyy="0.002" izz="0.001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="spin" type="continuous">
    <parent link="base"/><child link="rotor"/><axis xyz="0 1 0"/>
  </joint>
</robot>
