"""What `[[bushings]]` do to the joints that they are on."""

from cosim.base.section import Section
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.bushing import DIRECTIONS
from cosim.mechanism.mounting import freed
from cosim.robot.generic.robot import free_names


def with_freed_joints(top: Section, mechanism: Mechanism) -> Mechanism:
    """A file's joints are freed first, since what is fixed to what decides much of its reading."""
    renamed = free_names(mechanism)
    former = {new: old for old, new in renamed.items()}
    for table in top.tables("bushings"):
        free = table.texts("free", ())
        # A wrong direction is reported when the bushing itself is read.
        if "joint" in table:
            name = former.get(table.text("joint"), table.text("joint"))
            with table.at("joint"):
                known = [each for each in free if each in DIRECTIONS]
                mechanism = freed(mechanism, name, known, renamed.get(name, name))
    return mechanism
