"""What a new robot is made from. These names are public, like those of `cosim` itself."""

from abc import abstractmethod
from typing import Any

from cosim.base.parameters import parameter
from cosim.mechanism.decor import Ink, Propeller, Sleeve, Tie
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import Motor, Thruster
from cosim.mechanism.elements.battery import Battery
from cosim.mechanism.elements.bus import Powered
from cosim.mechanism.elements.bushing import Bushing
from cosim.mechanism.elements.dc_motor import DCMotor
from cosim.mechanism.elements.element import (
    Action,
    Armature,
    DryFriction,
    Element,
    HeldRate,
    Input,
    Output,
    State,
    quantity,
)
from cosim.mechanism.elements.magnet import Magnet
from cosim.mechanism.elements.prescribed import PrescribedMotion
from cosim.mechanism.elements.rotor import Rotor
from cosim.mechanism.elements.servo import PositionServo
from cosim.mechanism.elements.springs import Cable, Spring
from cosim.mechanism.forces import Load
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.kinematics import Motion
from cosim.mechanism.parts import Joint, Link, Loop, Mimic, Skid, Wheel
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Box, Capsule, Cylinder, Mesh, Shape, Sphere
from cosim.mechanism.world import World
from cosim.robot.generic.robot import MechanismRobot
from cosim.robot.interface import Upright

__all__ = [
    "Action",
    "Armature",
    "Battery",
    "Box",
    "Bushing",
    "Cable",
    "Capsule",
    "Cylinder",
    "DCMotor",
    "DryFriction",
    "Element",
    "HeldRate",
    "Inertia",
    "Ink",
    "Input",
    "Joint",
    "Link",
    "Load",
    "Loop",
    "Magnet",
    "Mechanism",
    "Mesh",
    "Mimic",
    "Motion",
    "Motor",
    "NewRobot",
    "Output",
    "Pose",
    "PositionServo",
    "Powered",
    "PrescribedMotion",
    "Propeller",
    "Rotor",
    "Shape",
    "Skid",
    "Sleeve",
    "Sphere",
    "Spring",
    "State",
    "Thruster",
    "Tie",
    "Upright",
    "Wheel",
    "World",
    "parameter",
    "quantity",
]


class NewRobot(MechanismRobot):
    """A robot whose signals are its joints and, if its base is free, the base's motion.

    Set `Parameters` to a frozen dataclass of `parameter` fields, and define `assemble`.
    """

    def __init__(self, parameters: Any = None) -> None:
        parameters = self.Parameters() if parameters is None else parameters
        super().__init__(self.assemble(parameters))
        self.parameters = parameters

    @abstractmethod
    def assemble(self, parameters: Any) -> Mechanism:
        """Return the mechanism for these parameters, or raise InputError if there is none."""
