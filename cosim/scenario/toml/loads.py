"""`[record] loads`, and what must be said of loads that rigid bodies leave undetermined."""

from collections.abc import Collection, Sequence

from cosim.base.errors import unknown
from cosim.base.section import Section
from cosim.base.signals import Reading, Signal
from cosim.base.summaries import some
from cosim.mechanism.reaction_loads import Site, signals_of, sites
from cosim.plants.analytic.redundancy import undetermined
from cosim.robot.generic.robot import MechanismRobot
from cosim.robot.interface import Robot
from cosim.scenario.scenario import ENGINE


def read_loads(top: Section, robot: Robot, start: Reading) -> tuple[Signal, ...]:
    """The signals to record: those of the joints and loops asked for that are determined."""
    record, mechanism = top.table("record"), robot.mechanism
    chosen = _chosen(record, robot)
    steady = sum(joint.held_rate is not None for joint in mechanism.joints)
    if not chosen:
        _check_judged(top, robot, (), ())
    may_warn = steady + len(robot.element_signals.efforts) > 1 and not top.document.is_unheeded
    if not (chosen or may_warn):
        return ()
    servos = robot.element_signals.held
    open_loads, fighting = undetermined(robot, start, servos)
    if fighting:
        contact = " and the wheels' friction forces and grip" * bool(mechanism.wheels)
        top.warn(
            "actuators",
            f"the motors that hold the rates of {some(map(repr, fighting))} can work against each "
            f"other. Rigid bodies then leave their efforts{contact} undetermined: each plant gives "
            "one of many answers, so size nothing by them. Drive all but one by torque, or let "
            "one joint mimic another.",
        )
    wanted = [signal for site in chosen for signal in signals_of(site)]
    taken = {s.name for s in (*robot.measurements, *robot.inputs, *robot.diagnostics)}
    for signal in wanted:
        if signal.name in taken:
            message = (
                f"two signals would be named {signal.name!r}. Rename a joint, loop or element."
            )
            raise record.error("loads", message)
        taken.add(signal.name)
    _check_judged(top, robot, wanted, open_loads)
    if open_loads.intersection(wanted):
        record.warn("loads", _left_out(chosen, open_loads))
    if chosen and (frictions := list(robot.effects.frictions)):
        stuck = undetermined(robot, start, [*servos, *frictions])
        if stuck.loads.intersection(wanted) - open_loads:
            record.warn(
                "loads",
                f"{some(map(repr, stuck.holds))} can hold against each other by dry friction. "
                "While they stand still, loads are determined only to within that friction.",
            )
    return tuple(signal for signal in wanted if signal not in open_loads)


def _chosen(record: Section, robot: Robot) -> list[Site]:
    if "loads" not in record or record.raw("loads") is False:
        return []
    known, given = sites(robot.mechanism), record.raw("loads")
    if given is True:
        # The slides and hinges that a bushing adds are no parts of the machine.
        own = {joint.name for joint in (robot.bare or robot.mechanism).movable_joints}
        moving = [site for site in known if site.name in own or "moment" not in site.kinds]
        if not moving:
            record.warn("loads", "no joint moves, so none is recorded. List fixed joints by name.")
        return moving
    if not isinstance(given, str | list):
        raise record.error("loads", "give true, false or a list of joints and loops.")
    renamed = robot.renamed if isinstance(robot, MechanismRobot) else {}
    names = [renamed.get(name, name) for name in record.texts("loads")]
    for name in names:
        if name not in (options := [site.name for site in known]):
            raise record.error("loads", str(unknown("joint or loop", name, options)))
    return [site for site in known if site.name in names]


def _check_judged(
    top: Section, robot: Robot, wanted: Collection[Signal], open_loads: Collection[Signal]
) -> None:
    """Say why a load under `[tolerance]` or `[expect]` cannot be judged."""
    keys = [
        (plant, top.table(kind).table(plant), key, key if whole else key.rpartition("_")[0])
        for kind, whole in (("tolerance", True), ("expect", False))
        for plant in top.table(kind)
        for key in top.table(kind).table(plant)
        if "_reaction_" in key
    ]
    known = sites(robot.mechanism) if keys else ()
    loads = {signal.name: (site, signal) for site in known for signal in signals_of(site)}
    for plant, table, key, name in (each for each in keys if each[-1] in loads):
        site, signal = loads[name]
        if plant not in (ENGINE, "exact"):
            raise table.error(key, "only exact and the engine have reaction loads. Remove it.")
        if signal not in wanted:
            raise table.error(
                key, f"this load is not recorded. List {site.name!r} in record.loads."
            )
        if signal in open_loads:
            left = _left_out([site], open_loads)
            raise table.error(key, f"this load cannot be judged: {left}")


def _left_out(chosen: Sequence[Site], open_loads: Collection[Signal]) -> str:
    groups: dict[str, list[str]] = {}
    for site in chosen:
        signals = signals_of(site)
        kept = [
            s.name.removeprefix(f"{site.name}_reaction_") for s in signals if s not in open_loads
        ]
        if len(kept) < len(signals):
            what = f"only {', '.join(kept)}" if kept else "nothing"
            groups.setdefault(what, []).append(repr(site.name))
    listed = "; ".join(f"{what} for {some(names)}" for what, names in groups.items())
    return (
        "redundant constraints leave some loads undetermined, since they depend on fits and "
        f"stiffnesses that rigid bodies lack. Those are left out, which leaves {listed}."
    )
