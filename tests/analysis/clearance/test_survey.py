"""Distances against formulas."""

import math
from dataclasses import replace

import numpy as np
import pytest
import trimesh

from cosim.analysis.clearance.chain import Chain
from cosim.analysis.clearance.request import Request, Side
from cosim.analysis.clearance.solids import Solid
from cosim.analysis.clearance.survey import Survey, rest_positions
from cosim.mechanism.description import Mechanism
from cosim.mechanism.meshing import block, ring, to_shape, turned
from cosim.mechanism.parts import Joint, Link, Loop, Mimic
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Box, Capsule, Cylinder, Shape, Sphere

Z, GREY = (0.0, 0.0, 1.0), (0.5, 0.5, 0.5, 1.0)
NAMED = Request(((Side("base"), Side("arm")),))


def at(geometry, *position, name=""):
    return Shape(geometry, Pose(position or (0, 0, 0)), name=name)


def hinged(base, arm, kind="revolute", **joint):
    links = Link("base", visuals=tuple(base)), Link("arm", visuals=tuple(arm))
    return Mechanism("m", links, (Joint("hinge", kind, "base", "arm", axis=Z, **joint),))


def over_ranges(mechanism, request=None):
    return Survey(mechanism, request or Request(), rest_positions(mechanism)).over_ranges()


def along(mechanism, angles, request=NAMED):
    positions = np.array(angles, float)[:, None]
    survey = Survey(mechanism, request, positions[0])
    return survey.along(np.arange(len(angles), dtype=float), positions, [("base", "arm")])


@pytest.mark.parametrize(
    ("geometry", "reach"),
    [
        (Sphere(0.05), 0.25),
        (Capsule(0.05, 0.1), 0.25),
        (Cylinder(0.05, 0.1), 0.25),
        (Box((0.1, 0.06, 0.1)), math.hypot(0.25, 0.03)),
    ],
)
def test_a_primitive_passes_a_wall(geometry, reach):
    wall = at(Box((1, 0.2, 1)), 0, 0.4, 0)
    (pair,) = over_ranges(hinged([wall], [at(geometry, 0.2, 0, 0)])).pairs
    assert pair.distance == pytest.approx(0.3 - reach, abs=6e-5)
    assert pair.is_proven and pair.at_least <= 0.3 - reach + 1e-5
    assert math.dist(*pair.points) == pytest.approx(pair.distance)
    assert pair.points[0][1] == pytest.approx(0.3)


def test_a_ball_in_the_bore_of_a_ring_is_clear_of_it():
    bore = to_shape("ring", GREY, ring(0.1, 0.12, 0.05, Z, (0.01, 0, 0), sections=180))
    (pair,) = over_ranges(hinged([bore], [at(Sphere(0.02), 0.05, 0, 0)])).pairs
    assert pair.distance == pytest.approx(0.1 - 0.01 - 0.07, abs=6e-5)
    assert abs(pair.joints["hinge"]) == pytest.approx(math.pi, abs=0.15)


def test_a_part_inside_a_solid_interferes_and_one_in_a_cavity_or_a_bowl_does_not():
    ball, cavity = at(Sphere(0.01), 0.02, 0, 0), block((0.1, 0.1, 0.1))
    cavity.invert()
    solid = block((0.2, 0.2, 0.2))
    cup = turned([(0, -0.05), (0.05, -0.05), (0.05, 0.05), (0, 0.05)], Z, sections=99)
    cup.update_faces(cup.face_normals[:, 2] < 0.5)  # takes the lid off
    cup.remove_unreferenced_vertices()
    for parts, distance in (
        ([solid], 0),
        ([solid, cavity], 0.02),
        ([cup], 0.02),
    ):
        around = to_shape("housing", GREY, *parts)
        for mechanism in (
            hinged([around], [ball], limits=(0, 0.01)),
            hinged([ball], [around], limits=(0, 0.01)),
        ):
            (pair,) = over_ranges(mechanism, NAMED).pairs
            assert pair.distance == pytest.approx(distance, abs=6e-5)


def test_one_buried_piece_of_a_mesh_is_enough():
    pieces = (block((0.01, 0.01, 0.01), (0, 0, z)) for z in (0.5, 0.0))
    mechanism = hinged([at(Box((0.2, 0.2, 0.2)))], [to_shape("two", GREY, *pieces)])
    assert over_ranges(mechanism, NAMED).pairs[0].interferes


def test_a_thin_fast_blade_does_not_slip_between_two_samples():
    mechanism = hinged([at(Sphere(5e-4), 0, 0.2, 0)], [at(Box((0.3, 2e-4, 0.01)), 0.15, 0, 0)])
    found, (event,) = along(mechanism, [0, 100])
    angle = math.pi / 2 - math.asin(6e-4 / 0.2)
    assert found.pairs[0].interferes
    assert found.pairs[0].joints["hinge"] == pytest.approx(angle, abs=1e-4)
    assert (event.kind, event.start) == ("interference", pytest.approx(angle / 100, abs=1e-6))


def test_a_near_miss_between_samples_has_its_distance_and_time():
    mechanism = hinged([at(Sphere(0.01), 0, 0.223, 0)], [at(Sphere(0.01), 0.2, 0, 0)])
    found, events = along(mechanism, [0, 0.2, 3.2])
    assert found.pairs[0].distance == pytest.approx(0.003, abs=5e-5)
    assert found.pairs[0].time == pytest.approx(1 + (math.pi / 2 - 0.2) / 3, abs=3e-3)
    assert events == []


@pytest.mark.slow
def test_a_round_rotor_is_proven_through_thousands_of_turns():
    mechanism = hinged([at(Box((0.1, 1, 1)), 0.151, 0, 0)], [at(Cylinder(0.1, 0.02))])
    (pair,) = along(mechanism, np.arange(0, 20_000, 3.7))[0].pairs
    assert (pair.distance, pair.is_proven) == (pytest.approx(0.001, abs=2e-5), True)


def test_a_blade_that_sweeps_over_a_plate_is_proven():
    mechanism = hinged([at(Box((3, 3, 0.1)), 0, 0, -0.061)], [at(Box((2, 0.1, 0.02)))])
    (pair,) = over_ranges(mechanism).pairs
    assert (pair.distance, pair.at_least) == pytest.approx((0.001, 0.001))


def test_a_joint_of_several_turns_is_reported_within_its_stops():
    base, arm = [at(Sphere(0.01), 0, -0.223, 0)], [at(Sphere(0.01), 0.2, 0, 0)]
    mechanism = hinged(base, arm, limits=(0, 8))
    for found in (over_ranges(mechanism), along(mechanism, [0, 6])[0]):
        assert found.pairs[0].joints["hinge"] == pytest.approx(1.5 * math.pi, abs=0.01)


def test_a_slide_keeps_to_its_stops():
    stop, ball = at(Box((1, 1, 0.1)), 0, 0, 0.3), at(Sphere(0.02))
    (pair,) = over_ranges(hinged([stop], [ball], "prismatic", limits=(-0.1, 0.2))).pairs
    assert pair.distance == pytest.approx(0.03, abs=6e-5)
    assert pair.pose.endswith(" mm")


def test_a_shaft_in_its_bearing_is_left_out_but_not_the_rest_of_its_link():
    base = [at(Cylinder(0.02, 0.02), name="bearing"), at(Sphere(0.01), 0, 0.2, 0, name="post")]
    arm = [at(Cylinder(0.005, 0.1), name="shaft"), at(Sphere(0.01), 0.2, 0, 0, name="tip")]
    found = over_ranges(hinged(base, arm))
    (omitted,) = found.left_out
    assert omitted.reason.startswith("bearing with shaft: in touch at their joint")
    assert (found.pairs[0].parts, found.pairs[0].distance) == (("post", "tip"), 0)
    assert abs(found.pairs[0].joints["hinge"] - math.pi / 2) == pytest.approx(0.1, abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(("height", "clashes"), [(0.0, True), (-0.02, False)])
def test_links_of_one_mesh_each_are_searched_away_from_their_bearing(height, clashes):
    """At a height of -0.02 the post's top is flush with the arm's underside."""
    base = block((0.03, 0.03, 0.02), (0, 0, -0.02)), block((0.02, 0.02, 0.02), (0, 0.2, height))
    arm = block((0.25, 0.02, 0.02), (0.115, 0, 0))
    found = over_ranges(hinged([to_shape("", GREY, *base)], [to_shape("", GREY, arm)]))
    assert [pair.interferes for pair in found.pairs] == [True] * clashes
    assert "interference only" in found.left_out[0].reason


def test_a_pin_through_its_cover_does_not_hide_a_clash():
    base = block((0.02, 0.02, 0.02), (0, 0, 0.05)), block((0.02, 0.02, 0.02), (0, 0.2, 0))
    arm = block((0.25, 0.02, 0.02), (0.115, 0, 0)), block((0.004, 0.004, 0.2))
    (pair,) = over_ranges(hinged([to_shape("", GREY, *base)], [to_shape("", GREY, *arm)])).pairs
    assert pair.interferes and pair.points[0][1] > 0.18


def test_a_rotor_that_is_too_large_for_its_ring_is_no_bearing():
    around = to_shape("ring", GREY, ring(0.056, 0.062, 0.01, Z))
    assert over_ranges(hinged([around], [at(Cylinder(0.057, 0.02))])).pairs[0].interferes


def two_arms(**second):
    ball = (at(Sphere(0.01), 0.1, 0, 0),)
    links = Link("base"), Link("left", visuals=ball), Link("right", visuals=ball)
    joints = (
        Joint("a", "revolute", "base", "left", axis=Z),
        Joint("b", "revolute", "base", "right", Pose((0.15, 0, 0)), Z, **second),
    )
    return links, joints


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_random_path_has_the_least_distance_that_a_formula_gives(seed):
    t, corners = np.arange(12.0), np.random.default_rng(seed).normal(0, 9, (12, 2))
    links, (a, b) = two_arms()
    tilted = replace(b, origin=Pose.from_rpy((0.2, 0, 0.12), (0.4, 0.3, 0)))
    survey = Survey(Mechanism("m", links, (a, tilted)), Request(), corners[0])
    (pair,) = survey.along(t, corners)[0].pairs

    def distance(times):
        angles = (np.interp(times, t, column) for column in corners.T)
        left, right = (0.1 * np.column_stack([np.cos(q), np.sin(q), 0 * q]) for q in angles)
        right = right @ tilted.origin.rotation.T + tilted.origin.position
        return np.linalg.norm(left - right, axis=1) - 0.02

    least = distance(np.linspace(0, 11, 400_000)).min()
    assert pair.at_least <= least == pytest.approx(pair.distance, abs=5e-5)
    assert distance([pair.time]) == pytest.approx([pair.distance], abs=1e-7)


def test_a_geared_joint_follows_its_leader():
    assert over_ranges(Mechanism("free", *two_arms())).pairs[0].interferes
    # Turning opposite ways, the two balls stay 0.15 m apart in x.
    geared = Mechanism("geared", *two_arms(mimic=Mimic("a", -1.0)))
    assert over_ranges(geared).pairs[0].distance == pytest.approx(0.13, abs=6e-5)


def test_the_ranges_of_a_closed_loop_are_not_guessed():
    loop = Loop("left", (0.15, 0, 0), "right", (0, 0, 0))
    found = over_ranges(Mechanism("loop", *two_arms(), loops=(loop,)))
    assert (found.pairs, "closed loop" in found.left_out[0].reason) == ((), True)


@pytest.mark.parametrize("seed", range(8))
def test_no_motion_changes_a_distance_by_more_than_its_levers_say(seed):
    random = np.random.default_rng(seed)

    def pose():
        return Pose.from_rpy(tuple(random.normal(0, 0.2, 3)), tuple(random.normal(0, 1, 3)))

    kinds = random.choice(["revolute", "revolute", "prismatic"], 3)
    joints = tuple(Joint(f"j{i}", kinds[i], f"k{i}", f"k{i + 1}", pose(), Z) for i in range(3))
    mechanism = Mechanism("m", tuple(Link(f"k{i}") for i in range(4)), joints)
    chain = Chain(mechanism, *random.permutation(["k0", "k3"]))
    meshes = ring(0.05, 0.1, 0.02, Z, sections=7), trimesh.creation.cone(0.1, 0.02, sections=9)
    one, other = (Solid("", to_shape("", GREY, mesh)) for mesh in meshes)
    for size in np.tile([1e-3, 0.1, 2.0], 20):
        here, step = random.normal(0, 1, 3), random.normal(0, size, 3) * (random.random(3) < 0.6)
        before, after = (one.gap(other, chain.place(q)[0])[0] for q in (here, here + step))
        allowed = (chain.levers(one, other, chain.place(here)) @ np.abs(step)).min()
        assert abs(after - before) <= allowed + 1e-12
