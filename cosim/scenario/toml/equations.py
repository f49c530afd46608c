"""`[published]`: a user's equations, or an FMU, in place of the robot's own."""

from cosim.analysis.gaps import gap_units
from cosim.base.section import Section
from cosim.base.signals import Reading
from cosim.control.plugins import Plugin, blame, read_plugin
from cosim.plants.analytic.models import model_names
from cosim.plants.analytic.tracing import Supplied
from cosim.plants.fmu.description import names_fmu
from cosim.plants.fmu.plant import FmuModel
from cosim.robot.coverage import missing_signals
from cosim.robot.interface import Robot
from cosim.robot.measurements import prescribed_motions
from cosim.scenario.toml.timing import read_rate, read_sampling


def read_equations(top: Section) -> Plugin | None:
    table = top.table("published")
    return read_plugin(table, "use", None) if table and not names_fmu(table) else None


def with_equations(top: Section, plugin: Plugin | None, robot: Robot, start: Reading) -> Robot:
    table = top.table("published")
    if names_fmu(table):
        for key in ("pushes", "wind"):
            if top.values.get(key):
                raise top.error(key, "an FMU as the model cannot feel this. Remove one of them.")
        rate = read_rate(top.table("controller"))
        period = 1 / (rate * read_sampling(top, rate).per_period)
        return robot.replaced(supplied=FmuModel(table, robot, start, period))
    if plugin:
        with table.at("use"):
            supplied = Supplied(plugin.build(robot=robot), robot, start, blame)
        robot = robot.replaced(supplied=supplied)
        if supplied.missing:
            _check_coverage(top, robot)
    return robot


def _check_coverage(top: Section, robot: Robot) -> None:
    """Say what the equations leave out, and refuse a tolerance or a bound on any of it."""
    missing = missing_signals(robot, "published")
    given = ", ".join(signal.name for signal in robot.signals if signal.name not in missing)
    users = ["pictures", *(key for key in ("sensors", "pushes", "wind") if top.values.get(key))]
    top.table("published").warn(
        "use",
        f"the equations give only {given}, so no other signal of theirs is recorded or compared. "
        f"For {' and '.join(users)}, the rest keep their starting values.",
    )
    lacking = gap_units(robot).keys() - gap_units(robot, "published")
    for model in ("published",) if top.table("linear") else ("published", "linear"):
        for kind in ("tolerance", "expect"):
            table = top.table(kind).table(model)
            for key in table:
                if (signal := key if kind == "tolerance" else key.rpartition("_")[0]) in lacking:
                    raise table.error(
                        key,
                        f"the {model} model does not give {signal}. Choose from {given}, or add "
                        "what it needs to the equations' `states` or `outputs`.",
                    )


def runnable_models(top: Section, robot: Robot, loose: bool) -> tuple[str, ...]:
    """`linear` is by default the linearisation of `published`, which an FMU does not have.

    `loose` says that a wheel or skid starts slipping or in the air.
    """
    dropped = {}
    if loose:
        dropped["linear"] = "it cannot start with a wheel slipping or in the air"
    if prescribed_motions(robot) and not robot.supplied:
        dropped = dict.fromkeys(("published", "linear"), "it cannot follow a prescribed motion")
    if isinstance(robot.supplied, FmuModel):
        dropped["linear"] = "an FMU as the model has no linearisation"
    if top.table("linear"):
        dropped.pop("linear", None)
    for table in (top.table("tolerance"), top.table("expect")):
        for name in (name for name in dropped if name in table):
            table.warn(name, f"dropped, since {dropped[name]}.")
            del table.values[name]
    return tuple(name for name in model_names(robot) if name not in dropped)
