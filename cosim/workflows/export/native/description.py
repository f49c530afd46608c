"""modelDescription.xml. Value references count inputs, outputs, tunable and fixed parameters."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from cosim.base.errors import InputError
from cosim.base.parameters import Parameter, describe
from cosim.plants.fmu.units import add_base_unit
from cosim.robot.coverage import missing_signals
from cosim.scenario.scenario import BuiltScenario


def listed_parameters(
    scenario: BuiltScenario, plant: str, tunable: Sequence[Parameter]
) -> list[Parameter]:
    declared = describe(scenario.robot_of(plant).parameters)
    return [*tunable, *(parameter for parameter in declared if parameter not in tunable)]


def model_description(
    scenario: BuiltScenario, plant: str, tunable: Sequence[Parameter], identifier: str, guid: str
) -> bytes:
    robot, parameters = scenario.robot_of(plant), listed_parameters(scenario, plant, tunable)
    signals = (*robot.inputs, *robot.measurements)
    root = Element(
        "fmiModelDescription",
        fmiVersion="2.0",
        modelName=f"{scenario.name} ({plant})",
        guid=guid,
        description=f"The {plant} model with the scenario's start, pushes and wind. "
        "Its outputs are true values: it has no controller, sensors or estimator.",
        generationTool="cosim",
        variableNamingConvention="flat",
    )
    interface = SubElement(
        root,
        "CoSimulation",
        modelIdentifier=identifier,
        canHandleVariableCommunicationStepSize="true",
        canNotUseMemoryManagementFunctions="true",
        canGetAndSetFMUstate="true",
    )
    SubElement(SubElement(interface, "SourceFiles"), "File", name="fmu.c")
    _define(root, {signal.unit for signal in signals} | {p.unit for p in parameters})
    SubElement(SubElement(root, "LogCategories"), "Category", name="logStatusError")
    stop, step = _text(scenario.setup.duration), _text(scenario.setup.period)
    SubElement(root, "DefaultExperiment", startTime="0", stopTime=stop, stepSize=step)
    variables = SubElement(root, "ModelVariables")

    references, missing = count(), missing_signals(robot, plant)

    def add(name: str, unit: str, **about: str) -> Element:
        about |= {"name": name, "valueReference": str(next(references))}
        return SubElement(SubElement(variables, "ScalarVariable", about), "Real", unit=unit)

    for signal, actuator in zip(robot.inputs, robot.mechanism.actuators, strict=True):
        low, high = actuator.bounds
        # Not min and max: a host may refuse values beyond those, and the plant clips them.
        clipped = f"Clipped to {low:g} to {high:g}" if math.isfinite(high) else "Not clipped"
        add(signal.name, signal.unit, causality="input", description=clipped).set("start", "0")
    for signal in robot.measurements:
        if signal.name in missing:
            next(references)  # the C code keeps its place
        else:
            add(signal.name, signal.unit, causality="output")
    outputs = range(len(robot.inputs), len(variables))
    taken = {signal.name for signal in signals}
    for p in parameters:
        free = p in tunable
        real = add(
            f"parameters.{p.name}" if p.name in taken else p.name,
            p.unit,
            causality="parameter" if free else "local",
            variability="tunable" if free else "constant",
            description=f"{p.meaning} ({p.provenance})",
        )
        real.set("start", _text(p.value))
        if free and p.sign != "any":
            real.set("min", "0")
    structure = SubElement(root, "ModelStructure")
    for tag in ("Outputs", "InitialUnknowns"):
        group = SubElement(structure, tag)
        for index in outputs:
            SubElement(group, "Unknown", index=str(index + 1), dependencies="")
    ElementTree.indent(root)
    text: bytes = ElementTree.tostring(root, "UTF-8", xml_declaration=True)
    return text


def _text(value: float) -> str:
    return repr(float(value))


def _define(root: Element, units: set[str]) -> None:
    definitions = SubElement(root, "UnitDefinitions")
    for name in sorted(units):
        with suppress(InputError):  # FMI allows a unit that is only a name.
            add_base_unit(SubElement(definitions, "Unit", name=name))
