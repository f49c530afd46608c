"""Seeded random mechanisms, written as a user would export them and as MuJoCo's own model."""

import math
from dataclasses import dataclass

import mujoco
import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

PERIOD = 0.005
SAMPLES = 40


@dataclass
class Part:
    mass: float
    moments: np.ndarray
    centre: np.ndarray
    rpy: np.ndarray
    geometry: str
    parent: int = -1
    kind: str = ""
    origin: np.ndarray = None
    origin_rpy: np.ndarray = None
    axis: np.ndarray = None
    damping: float = 0.0
    position: float = 0.0
    rate: float = 0.0


class Machine:
    """Up to five plates, rods, meshes and blocks, from millimetres to metres, in one tree."""

    def __init__(self, seed, folder):
        self.rng, self.folder = np.random.default_rng(seed), folder
        rng = self.rng
        self.digits = int(rng.choice([3, 4, 6, 17]))
        self.size = 10 ** rng.uniform(-2, 0.7)
        self.free = rng.random() < 0.4
        # Gravity is scaled, so that a machine of any size swings about as far in one run.
        self.g = float(self.rounded(9.81 * self.size / 0.3))
        self.spin = self.rounded(rng.normal(size=3) * 2) * self.free
        self.parts = []
        for index in range(rng.integers(1 if self.free else 2, 6)):
            self.parts.append(self.part(index))

    def rounded(self, values):
        return np.vectorize(lambda value: float(f"{value:.{self.digits}g}"))(values)

    def angles(self):
        square = self.rng.integers(-2, 3, 3) * math.pi / 2
        return self.rounded(square if self.rng.random() < 0.5 else self.rng.uniform(-3, 3, 3))

    def part(self, index):
        rng = self.rng
        length = self.size * 10 ** rng.uniform(-0.7, 0.2)
        a, b, c = length * rng.uniform(0.3, 1, 3)
        shape = rng.choice(["plate", "rod", "mesh", "block"])
        if shape == "rod" and index == 0:
            shape = "plate"  # a free rod has no inertia to turn about its length
        sides = np.array({"plate": (a, b, 0), "rod": (0, 0, c)}.get(shape, (a, b, c)))
        mass = 10 ** rng.uniform(2, 4) * a * b * c
        moments = mass / 12 * (np.sum(sides**2) - sides**2)
        geometry = f'box size="{text(np.maximum(sides, length / 100))}"'
        if shape == "mesh":
            trimesh.creation.box(sides).export(self.folder / f"m{index}.stl")
            geometry = f'mesh filename="m{index}.stl"'
        centre = self.rounded(rng.uniform(-1, 1, 3) * length)
        part = Part(
            float(self.rounded(mass)), self.rounded(moments), centre, self.angles(), geometry
        )
        if index:
            part.parent = int(rng.integers(max(0, index - 2), index))
            kinds = ["continuous"] * 4 + ["prismatic"] + ["fixed"] * (index > 1)
            part.kind, part.origin_rpy = str(rng.choice(kinds)), self.angles()
            part.origin = self.rounded(rng.uniform(-1, 1, 3) * self.size / 2)
            axis = rng.normal(size=3) if rng.random() < 0.5 else np.eye(3)[rng.integers(3)]
            part.axis = self.rounded(axis / np.linalg.norm(axis))
            slides = part.kind == "prismatic"
            if rng.random() < 0.6:
                inertia = mass if slides else mass * length**2
                part.damping = float(self.rounded(inertia * 10 ** rng.uniform(-1, 4.3)))
            unit = self.size / 4 if slides else 1.0
            part.position, part.rate = (rng.uniform(-1, 1, 2) * unit * [1, 3]).tolist()
        return part

    @property
    def moving(self):
        return [(f"j{i}", p) for i, p in enumerate(self.parts) if p.kind not in ("", "fixed")]

    def scenario(self):
        """Write the URDF and a scenario with no step, and return the latter's path."""
        lines = ['<robot name="random">']
        for index, part in enumerate(self.parts):
            origin = f'<origin xyz="{text(part.centre)}" rpy="{text(part.rpy)}"/>'
            xx, yy, zz = part.moments.tolist()
            lines.append(
                f'<link name="l{index}"><inertial>{origin}<mass value="{part.mass}"/>'
                f'<inertia ixx="{xx}" iyy="{yy}" izz="{zz}" ixy="0" ixz="0" iyz="0"/></inertial>'
                f"<collision>{origin}<geometry><{part.geometry}/></geometry></collision></link>"
            )
            if index:
                limit = '<limit lower="-1e4" upper="1e4"/>' * (part.kind == "prismatic")
                lines.append(
                    f'<joint name="j{index}" type="{part.kind}"><parent link="l{part.parent}"/>'
                    f'<child link="l{index}"/><axis xyz="{text(part.axis)}"/>{limit}'
                    f'<origin xyz="{text(part.origin)}" rpy="{text(part.origin_rpy)}"/>'
                    f'<dynamics damping="{part.damping}"/></joint>'
                )
        (self.folder / "r.urdf").write_text("\n".join([*lines, "</robot>"]))
        initial = [f"{name} = {p.position}\n{name}_rate = {p.rate}" for name, p in self.moving]
        if self.free:
            initial += [f"w{axis} = {w}" for axis, w in zip("xyz", self.spin, strict=True)]
        path = self.folder / "s.toml"
        path.write_text(
            f'format = 1\nrobot = "r.urdf"\nworld = "{"free" if self.free else "fixed"}"\n'
            f"gravity = {self.g}\nduration = {SAMPLES * PERIOD}\n[initial]\n" + "\n".join(initial)
        )
        return path

    def mujoco_model(self, substeps):
        spec, bodies = mujoco.MjSpec(), []
        spec.option.timestep, spec.option.gravity = PERIOD / substeps, (0, 0, -self.g)
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_RK4
        for index, part in enumerate(self.parts):
            if index:
                body = bodies[part.parent].add_body(pos=part.origin, quat=wxyz(part.origin_rpy))
                if part.kind != "fixed":
                    slides = part.kind == "prismatic"
                    kind = mujoco.mjtJoint.mjJNT_SLIDE if slides else mujoco.mjtJoint.mjJNT_HINGE
                    body.add_joint(name=f"j{index}", type=kind, axis=part.axis)
            else:
                body = spec.worldbody.add_body()
                if self.free:
                    body.add_freejoint()
            # MuJoCo's compiler refuses plates and rods, so the true moments are set after it.
            body.name, body.explicitinertial = f"l{index}", True
            body.mass, body.inertia = part.mass, np.array([1.0, 1.1, 1.2]) * part.moments.max()
            body.ipos, body.iquat = part.centre, wxyz(part.rpy)
            bodies.append(body)
        model = spec.compile()
        data = mujoco.MjData(model)
        for index, part in enumerate(self.parts):
            model.body(f"l{index}").inertia[:] = part.moments
        mujoco.mj_setConst(model, data)
        for name, part in self.moving:
            model.joint(name).damping[0] = part.damping
            data.joint(name).qpos, data.joint(name).qvel = part.position, part.rate
        if self.free:
            data.qvel[3:6] = self.spin
        return model, data

    def quickest_decay(self):
        """The shortest time constant of the damping at the start, by MuJoCo's mass matrix."""
        model, data = self.mujoco_model(1)
        mujoco.mj_forward(model, data)
        rates = np.zeros((model.nv, model.nv))
        mujoco.mj_solveM(model, data, rates, np.diag(model.dof_damping))
        return 1 / np.linalg.eigvals(rates).real.max()

    def in_mujoco(self, substeps, implicit=False):
        """Each sample's root position and quaternion, then the joints' positions."""
        (model, data), rows = self.mujoco_model(substeps), []
        if implicit:
            model.opt.integrator = mujoco.mjtIntegrator.mjINT_IMPLICIT
        for _ in range(SAMPLES + 1):
            root = data.qpos[:7] if self.free else [0, 0, 0, 1, 0, 0, 0]
            rows.append([*root, *(data.joint(name).qpos[0] for name, _ in self.moving)])
            mujoco.mj_step(model, data, substeps)
        return np.array(rows)

    def distance(self, one, other):
        """Between two runs' configurations: the largest, in radians or sizes of the machine."""
        count = min(len(one), len(other))
        one, other = one[:count], other[:count]
        turns = [Rotation.from_quat(np.roll(run[:, 3:7], -1, axis=1)) for run in (one, other)]
        units = [self.size if part.kind == "prismatic" else 1.0 for _, part in self.moving]
        return max(
            np.abs(one[:, :3] - other[:, :3]).max() / self.size,
            (turns[0].inv() * turns[1]).magnitude().max(),
            np.abs((one[:, 7:] - other[:, 7:]) / units).max(initial=0.0),
        )


def text(values):
    return " ".join(map(repr, np.asarray(values, dtype=float).tolist()))


def wxyz(rpy):
    return np.roll(Rotation.from_euler("xyz", rpy).as_quat(), 1)
