"""What large robots use in place of the plain ways gives the plain ways' numbers."""

from copy import deepcopy

import casadi as ca
import numpy as np
import pytest

from cosim.mechanism.description import Mechanism
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import Pose
from cosim.mechanism.world import World
from cosim.plants.analytic import constrained, slopes
from cosim.plants.analytic.articulated import Articulated
from cosim.plants.analytic.dynamics import Coordinates
from cosim.plants.analytic.factoring import Eliminated
from cosim.symbolic import deferred
from cosim.symbolic.expressions import Buffered, constant, subroutine
from cosim.symbolic.reuse import per_structure


def branched(rng, count, world):
    def pose():
        return Pose.from_rpy(rng.uniform(-0.3, 0.3, 3), rng.normal(size=3))

    links = [
        Link(f"l{i}", Inertia(rng.uniform(0.5, 2), np.diag(rng.uniform(0.05, 0.1, 3)), pose()))
        for i in range(count + 1)
    ]
    joints = []
    for i in range(1, count + 1):
        kind, axis = "revolute" if i % 4 else "prismatic", rng.normal(size=3)
        parent, axis = f"l{i - (1 if i % 5 else 2)}", tuple(axis / np.linalg.norm(axis))
        joints.append(Joint(f"j{i}", kind, parent, f"l{i}", pose(), axis))
    return Mechanism("tree", tuple(links), tuple(joints), World(world))


@pytest.mark.parametrize("world", ["fixed", "free"])
def test_the_recursion_factors_the_mass_matrix_with_its_armatures(world):
    rng = np.random.default_rng(0)
    at = Coordinates(branched(rng, 14, world))
    bodies = at.rigid_bodies({"j2": 0.3, "j12": 0.05})
    factors, rows = bodies.factors(), rng.normal(size=(at.velocities.numel(), 3))
    assert isinstance(factors, Articulated)
    reduced = factors.reduce(constant(rows))
    terms = [bodies.mass(), factors.solve(constant(rows)), reduced.T @ factors.scale(reduced)]
    mass, solved, mobility = Buffered([at.angles], terms, cse=False)(rng.normal(size=14))
    assert mass @ solved == pytest.approx(rows, abs=1e-11)
    assert mobility == pytest.approx(rows.T @ solved, abs=1e-11)


def test_a_jacobian_by_columns_is_exact(monkeypatch):
    monkeypatch.setattr(slopes, "_LARGEST", 0)
    x, y, z = ca.vertsplit(point := ca.SX.sym("x", 3))
    values, jacobian = slopes.Slopes(point, ca.vertcat(x * ca.sin(y), z**3))(np.array([2, 0.5, 3]))
    assert values == pytest.approx([2 * np.sin(0.5), 27], rel=1e-15)
    expected = [[np.sin(0.5), 2 * np.cos(0.5), 0], [0, 0, 27]]
    assert jacobian == pytest.approx(np.array(expected), rel=1e-15)


def test_many_servos_hold_or_give_way_and_their_slopes_follow():
    rng, count = np.random.default_rng(1), constrained._FEW_SERVOS + 2
    root, target = rng.normal(size=(count, count)), ca.SX.sym("a", count)
    mass = np.eye(count) + 0.05 * root @ root.T
    system = constrained.ConstrainedSystem(
        Eliminated(constant(mass)), constant(np.eye(count)), [1.0] * count, 1.0
    )
    found, wanted = system.solve(ca.SX.zeros(count), target), rng.normal(size=count)
    terms = Buffered([target], [*found, ca.jacobian(found[0], target)]).compile()
    accelerations, efforts, jacobian = terms(wanted)
    holds = np.abs(efforts) < 1
    assert 2 < holds.sum() < count - 2
    assert mass @ accelerations == pytest.approx(efforts, abs=1e-12)
    assert accelerations[holds] == pytest.approx(wanted[holds], abs=1e-12)
    assert efforts[~holds] == pytest.approx(np.sign(wanted - accelerations)[~holds])
    assert jacobian[holds] == pytest.approx(np.eye(count)[holds], abs=1e-12)


def test_a_subroutine_that_calls_another_is_derived_once_for_all_numbers():
    derived = []

    @per_structure
    def nested(gain):
        derived.append(gain)
        x = ca.SX.sym("x", 3)
        inner = subroutine([x], [ca.cumsum(x)])
        return Buffered([x], [subroutine([x], [inner(ca.vertcat(gain, x[1:] * gain))])(x)])

    assert [nested(gain)([0, 1, 2])[0].tolist() for gain in (2.0, 3.0)] == [[2, 4, 8], [3, 6, 12]]
    assert len(derived) == 1


@pytest.mark.parametrize(("cost", "compilations"), [(1e-15, 1), (1e6, 0)])
def test_copies_compile_once_and_only_when_that_has_come_to_pay(monkeypatch, cost, compilations):
    calls, compiled = [], deferred.compiled
    monkeypatch.setattr(deferred, "_COMPILING", cost)
    monkeypatch.setattr(deferred, "compiled", lambda f: calls.append(f) or compiled(f))
    x = ca.SX.sym("x")
    first = Buffered([x], [x**2]).compile_later()
    results = [each(k)[0][0] for k in range(3) for each in (first, deepcopy(first))]
    assert results == [0, 0, 1, 1, 4, 4]
    assert len(calls) == compilations
