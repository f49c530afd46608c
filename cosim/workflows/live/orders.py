"""What the ground station's page may ask for, as JSON with its kind under "do"."""

from typing import Annotated, Literal, TypeAlias

import msgspec

from cosim.workflows.live.steering import Part


class _Order(msgspec.Struct, tag_field="do", tag=str.lower):
    pass


class Press(_Order):
    button: Literal["pause", "resume", "step", "reset", "finish"]


class Speed(_Order):
    speed: Annotated[float, msgspec.Meta(gt=0, le=100)]


class Endless(_Order):
    on: bool


class Look(_Order):
    camera: str


class Overlay(_Order):
    name: str
    on: bool


class Choose(_Order):
    robot: str


class Push(_Order):
    robot: str
    force: tuple[float, float, float]
    duration: Annotated[float, msgspec.Meta(gt=0, le=60)]


class Turn(_Order):
    robot: str
    part: Part
    index: Annotated[int, msgspec.Meta(ge=0)]
    value: float | None


Order: TypeAlias = Press | Speed | Endless | Look | Overlay | Choose | Push | Turn
# Raises msgspec.DecodeError for anything else.
read_order = msgspec.json.Decoder[Order](Order).decode
