"""A planar arm whose base parameters are in every textbook."""

LINK = (
    '<link name="{}"><inertial><origin xyz="0 0 -{}"/><mass value="{}"/><inertia ixx="0.001" '
    'iyy="0.001" izz="0.001" ixy="0" ixz="0" iyz="0"/></inertial></link>'
)
JOINT = (
    '<joint name="{}" type="continuous"><parent link="{}"/><child link="{}"/>'
    '<origin xyz="0 0 -{}"/><axis xyz="1 0 0"/><dynamics damping="0.01"/></joint>'
)
ARM = "".join(
    [
        '<robot name="arm"><link name="base"/>',
        LINK.format("upper", 0.15, 0.8),
        LINK.format("lower", 0.2, 0.5),
        JOINT.format("shoulder", "base", "upper", 0),
        JOINT.format("elbow", "upper", "lower", 0.3),
        "</robot>",
    ]
)
