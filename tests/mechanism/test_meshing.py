import math

import numpy as np
import pytest

from cosim.mechanism.meshing import block, ring, rod, to_shape, to_trimesh
from cosim.mechanism.shapes import Box, Cylinder, Sphere


@pytest.mark.parametrize(
    ("geometry", "extents", "volume"),
    [
        (Box((1, 2, 3)), (1, 2, 3), 6),
        (Sphere(2), (4, 4, 4), 32 * math.pi / 3),
        (Cylinder(0.5, 3), (1, 1, 3), 0.75 * math.pi),
    ],
)
def test_primitives_keep_their_size(geometry, extents, volume):
    mesh = to_trimesh(geometry)
    np.testing.assert_allclose(mesh.bounds, np.outer([-0.5, 0.5], extents), atol=1e-12)
    assert mesh.volume == pytest.approx(volume, rel=0.01)


@pytest.mark.parametrize("scale", [1e-5, 1.0])
def test_a_rod_joins_its_ends(scale):
    mesh = rod((scale, 0, 0), (scale, 3 * scale, 4 * scale), 0.1 * scale, sections=4)
    assert mesh.is_watertight
    assert mesh.volume / scale**3 == pytest.approx(5 * 2 * 0.1**2)
    np.testing.assert_allclose(mesh.centroid / scale, (1, 1.5, 2))


def test_a_shape_holds_all_its_parts():
    parts = block((1, 1, 1), (5, 0, 0)), ring(1, 2, 0.5, (0, 1, 0), sections=4)
    shape = to_shape("pair", (1, 0, 0, 1), *parts)
    assert to_trimesh(shape.geometry).volume == pytest.approx(1 + 0.5 * (8 - 2))
