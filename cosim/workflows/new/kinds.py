"""Which kind of robot a file holds, and why."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from cosim.base.document import Document
from cosim.base.section import Section
from cosim.cad.urdf.imported import Imported
from cosim.mechanism.parts import Joint, Wheel
from cosim.robot.generic.supports import Stance
from cosim.scenario.toml.collision_shapes import as_standing, eccentric_wheels
from cosim.workflows.new.anatomy import Posed

Kind = Literal["arm", "pendulum", "wheeled", "legged", "drone", "body"]
_PENDULUM = re.compile(r"pendul|furuta|acrobot|cart.?pole|^pole$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Subject:
    """The robot that a scenario is drafted for."""

    imported: Imported

    @cached_property
    def drawn(self) -> Posed:
        return Posed(self.imported.mechanism)

    @property
    def joints(self) -> list[Joint]:
        """Those that can be driven."""
        return [joint for joint in self.imported.mechanism.movable_joints if not joint.mimic]

    @cached_property
    def standing(self) -> Posed:
        """Stood up, if it has more wheels or legs with y for up."""
        turned = Posed(self.imported.mechanism, roll=math.pi / 2)
        return max(self.drawn, turned, key=lambda p: (max(len(_wheels(p)), 1), len(p.legs())))

    @cached_property
    def wheels(self) -> dict[Joint, Wheel]:
        return _wheels(self.standing)

    def kind(self) -> tuple[Kind, str]:
        """With the reason, as a clause."""
        mechanism, is_held = self.imported.mechanism, self.imported.base == "anchored"
        if not is_held and (rotors := self.drawn.rotors()):
            return "drone", f"{len(rotors)} links around its mass are named as rotors"
        if not self.joints:
            return "body", "it has no movable joint"
        if not is_held and len(self.wheels) > 1:
            return "wheeled", f"it stands on {len(self.wheels)} round links that turn without end"
        if not is_held and (legs := self.standing.legs()):
            return "legged", f"{len(legs)} limbs reach down from its trunk"
        for name in (mechanism.name, *(link.name for link in mechanism.links)):
            if _PENDULUM.search(name):
                return "pendulum", f"it has the name {name!r}"
        if len(self.joints) < 3 and all(map(self._swings, self.joints)):
            return "pendulum", "it hangs on level hinges that have no stops and no effort limit"
        if is_held:
            return "arm", "its file joins it to the world"
        return "arm", "no wheels, legs or rotors were found"

    def _swings(self, joint: Joint) -> bool:
        rating = self.imported.ratings.get(joint.name)
        is_free = not joint.limits and not (rating and rating.effort < math.inf)
        return joint.kind == "revolute" and is_free and abs(self.drawn.axis(joint)[2]) < 0.1


def _wheels(posed: Posed) -> dict[Joint, Wheel]:
    """By the endless joint that each turns on, as a scenario on a floor would find them."""
    initial = Section(Document("", {"roll": posed.roll}, Path()))
    mechanism = as_standing(posed.mechanism, initial)
    stance, found = Stance(mechanism), {}
    for wheel in (*stance.wheels(), *eccentric_wheels(mechanism, stance)):
        endless = [j for j in posed.chains[wheel.link] if j.kind == "revolute" and not j.limits]
        # `as_standing` leaves a robot upright that has wheels so, whatever its roll.
        if endless and abs(posed.axis(endless[-1])[2]) < 0.7:
            found[endless[-1]] = wheel
    return found
