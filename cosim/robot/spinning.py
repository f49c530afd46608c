"""A robot as a linear model should see it, when an unbalanced rotor spins."""

from dataclasses import replace

from cosim.base.signals import Reading
from cosim.mechanism.eccentricity import unbalanced
from cosim.mechanism.elements.imbalance import Imbalance
from cosim.robot.interface import Robot


def without_spinning_imbalance(robot: Robot, about: Reading) -> Robot:
    """Its force averages to nothing, but a linearisation would freeze it into a steady push."""
    mechanism, rates = robot.mechanism, dict(about)
    for each in mechanism.elements:
        if isinstance(each, Imbalance) and rates.get(f"{each.joint}_rate"):
            mechanism = unbalanced(mechanism, replace(each, imbalance=-each.imbalance))
            others = tuple(element for element in mechanism.elements if element is not each)
            mechanism = replace(mechanism, elements=others)
    return robot if mechanism is robot.mechanism else robot.replaced(mechanism=mechanism)
