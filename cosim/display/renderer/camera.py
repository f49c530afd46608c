"""PyBullet's software renderer, for triangles that are placed by hand. Nothing is simulated."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosim.base.signals import Array
from cosim.plants.bullet import bullet, quiet

_MOST_FACES = 2700  # in one shape: on macOS PyBullet takes 8192 vertices at a time


class RenderedImage(NamedTuple):
    """A rendered image, top row first. Empty pixels have opacity 0 and infinite depth."""

    colours: NDArray[np.uint8]
    opacity: NDArray[np.float32]
    depth: NDArray[np.float32]  # along the line of sight [m]


class Renderer:
    """Renders meshes. A pixel has the nearest surface and its opacity, never what lies behind."""

    def __init__(self) -> None:
        with quiet():
            self._client = bullet.connect(bullet.DIRECT)
        self._opacities: list[float] = []

    def close(self) -> None:
        bullet.disconnect(self._client)

    def add(
        self, vertices: Array, faces: NDArray[np.int64], colour: tuple[float, ...]
    ) -> list[int]:
        """Add a smoothly shaded mesh, and return the handles by which to place it."""
        a, b, c = vertices[faces.T]
        normals = np.zeros_like(vertices)
        np.add.at(normals, faces, np.cross(b - a, c - a)[:, None])
        normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30)
        handles = []
        for first in range(0, len(faces), _MOST_FACES):
            used, corners = np.unique(faces[first : first + _MOST_FACES], return_inverse=True)
            shape = bullet.createVisualShape(
                bullet.GEOM_MESH,
                vertices=vertices[used].tolist(),
                indices=corners.ravel().tolist(),
                normals=normals[used].tolist(),
                uvs=[(0.0, 0.0)] * len(used),
                rgbaColor=(*colour[:3], 1.0),
                flags=bullet.VISUAL_SHAPE_DOUBLE_SIDED,
                physicsClientId=self._client,
            )
            handles.append(
                bullet.createMultiBody(baseVisualShapeIndex=shape, physicsClientId=self._client)
            )
            self._opacities.append(colour[3])
        return handles

    def place(self, handles: list[int], position: Array, quaternion: Array) -> None:
        """The quaternion is (w, x, y, z)."""
        w, x, y, z = quaternion.tolist()
        for handle in handles:
            bullet.resetBasePositionAndOrientation(
                handle, position.tolist(), (x, y, z, w), self._client
            )

    def expose(
        self,
        view: Array,
        window: tuple[float, float, float, float],
        size: tuple[int, int],
        reach: tuple[float, float],
        light: Array,
    ) -> RenderedImage:
        """Render an image. `view` takes the world to a camera that looks down -z, with y up.

        `window` is left, right, bottom and top at unit depth, and `reach` the nearest and
        farthest depth that is seen. `light` points at the lamp.
        """
        (width, height), (near, far) = size, reach
        left, right, bottom, top = window
        # The renderer samples each pixel at its lower left corner, not at its middle.
        dx, dy = (right - left) / width, (top - bottom) / height
        left, right, bottom, top = left + dx / 2, right + dx / 2, bottom + dy / 2, top + dy / 2
        projection = np.array(
            [
                [2 / (right - left), 0, (right + left) / (right - left), 0],
                [0, 2 / (top - bottom), (top + bottom) / (top - bottom), 0],
                [0, 0, (far + near) / (near - far), 2 * far * near / (near - far)],
                [0, 0, -1, 0],
            ]
        )
        _, _, colours, buffer, bodies = bullet.getCameraImage(
            width,
            height,
            view.T.ravel().tolist(),
            projection.T.ravel().tolist(),
            lightDirection=light.tolist(),
            lightAmbientCoeff=0.55,
            lightDiffuseCoeff=0.5,
            lightSpecularCoeff=0.04,
            renderer=bullet.ER_TINY_RENDERER,
            physicsClientId=self._client,
        )
        # A PyBullet that was compiled without NumPy gives flat tuples.
        bodies = np.reshape(bodies, (height, width))
        buffer = np.asarray(buffer, np.float32).reshape(height, width)
        depth = far * near / (far - (far - near) * buffer)
        return RenderedImage(
            np.asarray(colours, np.uint8).reshape(height, width, 4)[..., :3],
            np.array([*self._opacities, 0.0], np.float32)[bodies],
            np.where(bodies < 0, np.float32(np.inf), depth),
        )
