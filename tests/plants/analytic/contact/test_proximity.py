"""The contact geometry, against FCL, closed forms and finite differences."""

import copy
import itertools
import math

import fcl
import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from cosim.mechanism.description import Mechanism
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link, Skid, Wheel
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Box, Capsule, Cylinder, Mesh, Shape, Sphere
from cosim.mechanism.touching.hull import TOLERANCE, corners
from cosim.mechanism.world import World
from cosim.plants.analytic.contact.proximity import Proximity


def mesh(made):
    return Mesh(np.array(made.vertices), np.array(made.faces))


PRIMITIVES = {
    "sphere": Sphere(0.06),
    "box": Box((0.2, 0.12, 0.08)),
    "cylinder": Cylinder(0.07, 0.15),
    "capsule": Capsule(0.04, 0.16),
}
GEM = mesh(trimesh.convex.convex_hull(np.random.default_rng(0).normal(0, 0.04, (20, 3))))
WHEELS = {"tyre": Wheel("a", 0.1, 0.02, (0, 0, 1)), "knife": Wheel("a", 0.1, 0.0, (0, 0, 1))}
ROBOTS = PRIMITIVES | WHEELS | {"mesh": GEM}
TABLE = Shape(Box((1.0, 1.0, 0.2)), Pose((-0.5, 0.0, -0.1)), name="table")  # its edge is the y axis


def proximity(shape, *obstacles, kind="free", board=None):
    world = World(kind, board=board, obstacles=obstacles)
    if isinstance(shape, Wheel):
        return Proximity(Mechanism("m", (Link("a", Inertia()),), world=world, wheels=(shape,)))
    link = Link("a", Inertia(), collisions=(Shape(shape),))
    return Proximity(Mechanism("m", (link,), world=world))


def frames(position, turn=(0, 0, 0)):
    return np.column_stack([Rotation.from_rotvec(turn).as_matrix(), position])[None]


def touching(geometry, at, reach=1e-6):
    """The gaps, normals and lines of action of the close sites."""
    gaps, screws = geometry.measure(at, geometry.near(at, np.array([reach])))
    return gaps, screws[:, 0, :3], screws[:, 0, 3:]


def feet(geometry, at):
    """Where upward contacts are, in x and y."""
    _, normals, moments = touching(geometry, at)
    assert normals == pytest.approx(np.tile([0, 0, 1], (len(normals), 1)), abs=1e-9)
    return {(round(-y, 6), round(x, 6)) for x, y, _ in moments}


def support(shape, direction):
    """How far a shape reaches along a unit vector in its own axes."""
    radial, axial = math.hypot(*direction[:2]), abs(direction[2])
    match shape:
        case Wheel(_, radius, crown):
            return (radius - crown) * radial + crown
        case Sphere(radius):
            return radius
        case Box(size):
            return np.abs(direction) @ size / 2
        case Cylinder(radius, length):
            return radius * radial + length / 2 * axial
        case Capsule(radius, length):
            return radius + length / 2 * axial
    return (shape.vertices @ direction).max()


def fcl_distance(shape, frame, obstacle):
    def placed(geometry, rotation, position):
        match geometry:
            case Wheel(_, radius, crown):
                made = fcl.Cylinder(radius - crown, 1e-9)
            case Box(size):
                made = fcl.Box(*size)
            case Mesh(vertices, faces):
                made = fcl.Convex(vertices, len(faces), np.insert(faces, 0, 3, axis=1).ravel())
            case _:
                made = getattr(fcl, type(geometry).__name__)(*vars(geometry).values())
        return fcl.CollisionObject(made, fcl.Transform(rotation, np.array(position)))

    one = placed(shape, frame[:, :3], frame[:, 3])
    other = placed(obstacle.geometry, obstacle.pose.rotation, obstacle.pose.position)
    request = fcl.DistanceRequest(gjk_solver_type=fcl.GJKSolverType.GST_INDEP)
    return fcl.distance(one, other, request) - getattr(shape, "crown", 0)


def assert_rates(geometry, at, sites, random):
    """Each gap changes as its screw says, and the three axes are orthonormal."""
    spin, velocity, step = random.normal(size=3), random.normal(size=3), 1e-8
    gaps = []
    for time in (-step, step):
        moved = Rotation.from_rotvec(spin * time).as_matrix() @ at
        moved[0, :, 3] += velocity * time
        gaps.append(geometry.measure(moved, sites)[0])
    screws = geometry.measure(at, sites)[1]
    rates = (gaps[1] - gaps[0]) / (2 * step)
    assert rates == pytest.approx(screws[:, 0] @ [*velocity, *spin], abs=1e-4)
    for axes in screws[:, :, :3]:
        assert axes @ axes.T == pytest.approx(np.eye(3), abs=1e-9)


@pytest.mark.parametrize("name", ROBOTS)
def test_the_least_gap_to_the_floor_is_the_height_of_the_lowest_point(name):
    geometry, random = proximity(ROBOTS[name], kind="floor"), np.random.default_rng(1)
    for _ in range(10):
        at = frames(random.normal(0, 0.1, 3), random.normal(size=3))
        height = at[0, 2, 3] - support(ROBOTS[name], -at[0, 2, :3])
        sites = geometry.near(at, np.array([max(height, 0) + 0.01]))
        assert geometry.measure(at, sites)[0].min() == pytest.approx(height, abs=1e-6)
        assert [site.support for site in sites] == (
            [True] if name in WHEELS else [False] * len(sites)
        )
        assert geometry.near(at, np.array([height - 1e-5])) == []
        assert_rates(geometry, at, sites, random)


def approach(name, other, trials):
    """Bring the two to within 2 mm at random attitudes, by FCL's distance, and compare."""
    shape, random = ROBOTS[name], np.random.default_rng(2)
    obstacle = Shape(PRIMITIVES[other], Pose.from_rpy((0.3, -0.2, 0.1), (0.4, 0.9, -1.3)))
    geometry, missed = proximity(shape, obstacle), 0
    for _ in range(trials):
        way = random.normal(size=3)
        way /= np.linalg.norm(way)
        at = frames(obstacle.pose.position + 0.4 * way, random.normal(size=3))
        while (distance := fcl_distance(shape, at[0], obstacle)) > 2e-3:
            at[0, :, 3] -= (distance - 1e-3) * way
        sites = geometry.near(at, np.array([4e-3]))
        gaps, screws = geometry.measure(at, sites)
        assert geometry.unrepresented(at) is None
        if gaps.min(initial=1) > distance + 2e-5:
            missed += 1
            continue
        nearest, normal = sites[gaps.argmin()], screws[gaps.argmin(), 0, :3]
        # Levelling takes the normal as fixed, which at an edge it is not.
        if name not in WHEELS or abs(normal @ at[0, :, 2]) < math.cos(0.06):
            assert_rates(geometry, at, [nearest], random)
        # FCL's search may stop some 0.3 mm early. Two parallel planes fix the gap more closely.
        between = normal @ (at[0, :, 3] - obstacle.pose.position)
        between -= support(shape, -normal @ at[0, :, :3])
        between -= support(obstacle.geometry, normal @ obstacle.pose.rotation)
        assert gaps.min() == pytest.approx(between, abs=2e-5)
        assert gaps.min() > distance - 5e-4
        # The same site goes on, signed, through the touch.
        at[0, :, 3] -= (gaps.min() + 1e-5) * normal
        assert geometry.measure(at, [nearest])[0] == pytest.approx(-1e-5, abs=1e-6)
        assert touching(geometry, at)[0].min() == pytest.approx(-1e-5, abs=1e-6)
    return missed


@pytest.mark.parametrize(("name", "other"), [("box", "box"), ("tyre", "box"), ("mesh", "sphere")])
def test_the_least_gap_to_an_obstacle_is_fcls_distance(name, other):
    assert approach(name, other, 8) == 0


@pytest.mark.slow
@pytest.mark.parametrize(("name", "other"), list(itertools.product(ROBOTS, PRIMITIVES)))
def test_every_pair_of_shapes_against_fcl(name, other):
    # A cylinder's rim has no site on a wheel's side, nor has a corner on a knife's.
    partial = (other == "cylinder" and name in WHEELS) or (name, other) == (
        "knife",
        "box",
    )
    assert approach(name, other, 30) <= (15 if partial else 0)


@pytest.mark.parametrize("crown", [0.0, 0.02])
def test_a_wheel_meets_a_kerb_along_the_line_to_its_hub(crown):
    geometry = proximity(Wheel("a", 0.1, crown), TABLE)
    for gap in (1e-3, 1e-13, 0.0, -1e-13, -1e-7):
        line = np.array([0.6, 0, 0.8])
        gaps, normals, _ = touching(geometry, frames((0.1 + gap) * line, (0, 0.3, 0)), 2e-3)
        assert gaps.min() == pytest.approx(gap, abs=1e-7)
        assert normals[gaps.argmin()] == pytest.approx(line, abs=1e-5)


def test_a_box_that_overhangs_rests_on_two_corners_and_the_edge():
    geometry = proximity(PRIMITIVES["box"], TABLE)
    for sunk in (0, 1e-9, -1e-9):
        found = feet(geometry, frames((-0.03, 0, 0.04 - sunk)))
        assert found == {(-0.13, 0.06), (-0.13, -0.06), (0, 0.06), (0, -0.06)}


def test_a_box_that_slides_off_an_edge_is_not_caught_by_it():
    geometry = proximity(PRIMITIVES["box"], TABLE)
    for x, sunk in itertools.product((-0.1003, -0.0997, 0.0997), (1e-9, 0, -1e-9)):
        gaps, normals, _ = touching(geometry, frames((x, 0, 0.04 - sunk)), 1e-3)
        assert gaps.min() > -2e-9
        assert all(normal[2] > 0.999 or normal[0] > 0 for normal in normals)


def test_a_cylinder_that_overhangs_rests_where_its_rim_crosses_the_edge():
    found = feet(proximity(Cylinder(0.05, 0.1), TABLE), frames((-0.03, 0, 0.05)))
    assert {(0, 0.04), (0, -0.04), (-0.0795, 0)} <= found
    assert max(x for x, _ in found) == 0


def test_a_cylinder_stands_on_its_end_and_rolls_on_its_rims_alone():
    geometry = proximity(Cylinder(0.1, 0.2), kind="floor")
    assert feet(geometry, frames((0, 0, 0.1))) == {(0.099, 0), (-0.099, 0), (0, 0.099), (0, -0.099)}
    assert feet(geometry, frames((0, 0, 0.1), (math.pi / 2, 0, 0))) == {(0, 0.1), (0, -0.1)}
    for tilt in (0, 1e-4, 1e-3, 1e-2):
        at = frames((0, 0, 0.1), (tilt, tilt, 0))
        assert_rates(geometry, at, geometry.near(at, np.array([0.01])), np.random.default_rng(3))


def test_a_finely_meshed_face_rests_on_few_corners():
    drum = mesh(trimesh.creation.cylinder(0.1, 0.2, sections=300))
    found = feet(proximity(drum, kind="floor"), frames((0, 0, 0.1)))
    assert len(found) == 8
    angles = np.sort([math.atan2(y, x) for x, y in found])
    assert np.diff(angles, append=angles[0] + math.tau).max() < math.radians(55)


def test_a_thinned_hull_keeps_its_extent_in_every_direction():
    random = np.random.default_rng(4)
    points = trimesh.creation.icosphere(4, 0.01).vertices * [1, 1, 0.5]
    kept, error = corners(np.array(points))
    ways = Rotation.random(500, random).apply([0, 0, 1]).T
    assert len(kept) < len(points) / 3
    assert 0 < error <= TOLERANCE
    assert ((points @ ways).max(axis=0) - (kept @ ways).max(axis=0)).max() <= 2 * error


def test_a_ball_rolls_round_the_edge_of_a_board():
    geometry = proximity(Wheel("a", 0.1, 0.1), kind="wall", board=(2.0, 1.0))
    reach = np.array([1e-3])
    (site,) = geometry.near(frames((0, -0.45, 0.1)), reach)
    assert (site.support, site.other) == (True, "the board")
    (site,) = geometry.near(at := frames((0, -0.56, 0.08)), reach)
    assert not site.support
    assert touching(geometry, at)[1][0] == pytest.approx([0, -0.6, 0.8])
    assert geometry.near(frames((0, -0.61, 0)), reach) == []
    assert geometry.near(frames((0, 0, -0.2)), reach) == []
    assert touching(geometry, frames((0, 0, -0.15)))[1][0] == pytest.approx([0, 0, -1])


def test_the_broad_phase_follows_a_ball_across_many_obstacles():
    random = np.random.default_rng(5)
    places = random.uniform(-1, 1, (300, 3)) * [1, 1, 0.05]
    geometry = proximity(Sphere(0.05), *(Shape(Sphere(0.02), Pose(p)) for p in places))
    for position in np.cumsum(random.normal(0, 0.02, (200, 3)) * [1, 1, 0], axis=0):
        gaps = np.linalg.norm(places - position, axis=1) - 0.07
        found = touching(geometry, frames(position), 0.03)[0]
        assert np.sort(found) == pytest.approx(np.sort(gaps[gaps < 0.03]))


def test_what_has_no_site_is_reported():
    rock = proximity(Sphere(0.05), Shape(mesh(trimesh.creation.box([0.2] * 3)), name="rock"))
    assert rock.unrepresented(frames((0, 0, 0.151))) is None
    assert "'rock', which is a mesh" in rock.unrepresented(frames((0, 0, 0.149)))
    wheel = proximity(WHEELS["tyre"], kind="floor")
    assert wheel.unrepresented(frames((0, 0, 0.5))) is None
    assert wheel.unrepresented(frames((0, 0, 0.02))) == "wheel 'a' fell flat"
    post = Shape(Box((0.02, 0.02, 0.2)), Pose.from_rpy((0, 0, 0), (0.2, 0.2, 0)), name="post")
    knife, top = proximity(WHEELS["knife"], post), support(post.geometry, post.pose.rotation[2])
    assert knife.unrepresented(frames((0, 0, top + 1e-3))) is None
    assert "'a' met obstacle 'post' in a way" in knife.unrepresented(frames((0, 0, top - 1e-3)))


@pytest.mark.slow
def test_a_cylinder_on_another_rests_where_their_rims_cross():
    geometry = proximity(Cylinder(0.05, 0.1), Shape(Cylinder(0.05, 0.2)))
    assert {(0.03, 0.04), (0.03, -0.04)} <= feet(geometry, frames((0.06, 0, 0.15)))


def test_a_cylinders_side_is_not_taken_for_what_its_end_lands_on():
    gaps, normals, _ = touching(proximity(Cylinder(0.05, 0.1), TABLE), frames((0.01, 0, 0.0499)))
    assert gaps.min() == pytest.approx(-1e-4)
    assert normals[:, 2] == pytest.approx(1)


def test_named_pairs_of_links_are_reported_when_they_touch():
    links = [Link(name, Inertia(), collisions=(Shape(Box((0.1, 0.1, 0.1))),)) for name in "ab"]
    slide = Joint("slide", "prismatic", "a", "b")
    geometry = Proximity(Mechanism("m", tuple(links), (slide,), self_collisions=(("a", "b"),)))
    for x, message in ((0.101, None), (0.099, "link 'a' touched link 'b'")):
        assert geometry.unrepresented(np.vstack([frames((0, 0, 0)), frames((x, 0, 0))])) == message


def test_a_copy_measures_the_same_sites_and_a_welded_body_has_none():
    links, skid = (Link("a", Inertia()),), Skid("a", (0.1, 0, 0), 0.02)
    geometry = Proximity(Mechanism("m", links, world=World("floor"), skids=(skid,)))
    (site,) = geometry.near(at := frames((0, 0, 0.01)), np.zeros(1))
    assert (site.support, site.friction, *geometry.radii) == (True, 0, pytest.approx(0.12))
    assert copy.deepcopy(geometry).measure(at, [site])[0] == pytest.approx([-0.01])
    welded = Proximity(Mechanism("m", links, world=World("floor", anchored=True), skids=(skid,)))
    assert (welded.near(at, np.ones(1)), *welded.radii) == ([], 0)
