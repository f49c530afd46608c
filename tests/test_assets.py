"""The committed URDFs match the code, and another simulator reads them the same way."""

import shutil

import mujoco
import numpy as np
import pytest
import trimesh

from cosim.mechanism.urdf_writer import write_urdf
from cosim.models.build_assets import ASSETS, built_in_robots

ROBOTS = built_in_robots()
STALE = "out of date: run `make assets`"


@pytest.mark.parametrize("name", ROBOTS)
def test_the_committed_files_are_up_to_date(name, tmp_path):
    urdf = write_urdf(ROBOTS[name]().drawn(), tmp_path)
    assert (ASSETS / name / "robot.urdf").read_text() == urdf.read_text(), STALE
    committed, fresh = (sorted(folder.glob("meshes/*")) for folder in (ASSETS / name, tmp_path))
    assert [path.name for path in committed] == [path.name for path in fresh], STALE
    for paths in zip(committed, fresh, strict=True):
        old, new = (trimesh.load_mesh(path, process=False).triangles for path in paths)
        # Not bytes: the last bit of a sine differs between platforms.
        np.testing.assert_allclose(old, new, rtol=0, atol=1e-7, err_msg=STALE)


@pytest.mark.parametrize("name", ROBOTS)
def test_mujoco_reads_the_same_robot(name, tmp_path):
    mechanism = ROBOTS[name]().drawn()
    urdf = ASSETS / name / "robot.urdf"
    assert mujoco.MjModel.from_xml_path(str(urdf)).njnt == len(mechanism.movable_joints)

    # By default MuJoCo skips a URDF's visual meshes and merges its root into the world.
    keep_all = '<mujoco><compiler discardvisual="false" fusestatic="false"/></mujoco></robot>'
    copy = shutil.copytree(urdf.parent, tmp_path / name) / urdf.name
    copy.write_text(urdf.read_text().replace("</robot>", keep_all))
    model = mujoco.MjModel.from_xml_path(str(copy))
    assert model.body_mass.sum() == pytest.approx(mechanism.mass, rel=1e-12)
    for link in mechanism.links:
        body = model.body(link.name)
        assert body.mass[0] == pytest.approx(link.inertia.mass, rel=1e-12)
        assert sorted(body.inertia) == pytest.approx(np.linalg.eigvalsh(link.inertia.tensor))
        assert body.geomnum[0] == len(link.visuals) + len(link.collisions)
    for joint in mechanism.movable_joints:
        assert model.joint(joint.name).axis == pytest.approx(joint.axis)
        assert model.joint(joint.name).range == pytest.approx(joint.limits or (0, 0))
