"""Small URDF files, as text."""

ALONG_Y = 'rpy="1.5707963267948966 0 0"'
ROTOR = """<robot name="rotor"><link name="base"/>
<link name="disc"><inertial><mass value="1"/>
<inertia ixx="0.3" iyy="0.3" izz="0.5" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="turn" type="continuous"><parent link="base"/><child link="disc"/><axis xyz="0 0 1"/>
</joint></robot>"""


def link(name, mass=1.0, moments=(0.01, 0.01, 0.01), com="0 0 0", more=""):
    xx, yy, zz = moments
    return (
        f'<link name="{name}"><inertial><origin xyz="{com}"/><mass value="{mass}"/>'
        f'<inertia ixx="{xx}" iyy="{yy}" izz="{zz}" ixy="0" ixz="0" iyz="0"/></inertial>'
        f"{more}</link>"
    )


def collision(geometry, origin=""):
    return f"<collision><origin {origin}/><geometry><{geometry}/></geometry></collision>"


def joint(name, parent, child, kind="continuous", xyz="0 0 0", more=""):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{xyz}"/><axis xyz="0 1 0"/>{more}</joint>'
    )


def robot(*parts):
    """Part n is on line n + 1."""
    return "\n".join(['<robot name="test">', *parts, "</robot>"])


def pendulum(kind="continuous", more=""):
    arm = link("arm", com="0 0 -0.3")
    return robot('<link name="base"/>', arm, joint("hinge", "base", "arm", kind, more=more))


def cart(tyre='cylinder radius="0.05" length="0.02"'):
    """Two wheels, a caster that is part of the chassis, and a flywheel clear of the ground."""
    shapes = collision('box size="0.2 0.1 0.02"')
    shapes += collision('sphere radius="0.01"', 'xyz="0.1 0 -0.04"')
    parts = [link("chassis", com="0.03 0 0", more=shapes)]
    for name, at in (("left", "0 0.1 0"), ("right", "0 -0.1 0"), ("flywheel", "0 0 0.1")):
        parts.append(link(name, 0.1, (1e-4, 2e-4, 1e-4), more=collision(tyre, ALONG_Y)))
        parts.append(joint(f"{name}_axle", "chassis", name, xyz=at))
    return robot(*parts)


def disc():
    rim = collision('cylinder radius="0.1" length="0.01"', ALONG_Y)
    return robot(link("disc", 1, (0.0025, 0.005, 0.0025), more=rim))
