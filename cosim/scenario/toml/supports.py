"""A URDF robot's `[wheels]` and `[skids]`: those declared, and those recognised."""

from collections.abc import Iterable
from dataclasses import replace

from cosim.base.section import Section
from cosim.base.units import show
from cosim.mechanism.description import Mechanism
from cosim.mechanism.parts import Link, Skid, Wheel
from cosim.mechanism.pose import ORIGIN
from cosim.mechanism.shapes import Sphere
from cosim.robot.generic.supports import ENGINE_CROWN, Stance, engine_crown, with_caster
from cosim.robot.generic.wheel_alignment import largest_change, levelled, squared
from cosim.scenario.toml.attachments import require_surface
from cosim.scenario.toml.collision_shapes import as_standing, eccentric_wheels, with_hollows

_VISIBLE_TURN, _VISIBLE_SHIFT = 1e-4, 1e-5  # [rad], [m]


def read_supports(top: Section, mechanism: Mechanism, for_engine: bool) -> Mechanism:
    wheels, skids = top.table("wheels"), top.table("skids")
    for table in (wheels, skids):
        table.only((link.name for link in mechanism.links), "link")
        if table:
            require_surface(table, mechanism)
    if not mechanism.world.has_surface:
        return with_hollows(top, mechanism)
    standing = as_standing(mechanism, top.table("initial"))
    stance, drawn = Stance(standing), mechanism
    # `link = false` turns recognition off for that link.
    rolling, sliding = ([n for n in t if t.raw(n) is not False] for t in (wheels, skids))
    for name in set(rolling) & set(sliding):
        raise skids.error(name, "this link is also a wheel. Remove one of the two.")
    if len(round_links := {*rolling, *(wheel.link for wheel in stance.wheels())}) > 1:
        round_links |= {*sliding, *(link for link, _ in stance.casters(round_links))}
        mechanism = squared(mechanism, round_links)
        if mechanism is not drawn:
            standing = as_standing(mechanism, top.table("initial"))
            stance = Stance(standing)
    mechanism = replace(
        mechanism,
        wheels=tuple(
            _wheel(wheels.table(n), mechanism.link(n), stance.outline(standing.link(n)))
            for n in rolling
        ),
        skids=tuple(_skid(skids.table(n), mechanism.link(n)) for n in sliding),
    )
    mechanism = with_hollows(
        top, _recognised(top, mechanism, stance, eccentric_wheels(standing, stance))
    )
    if len(mechanism.wheels) > 1:
        mechanism = levelled(mechanism, stance.up(mechanism.root))
    _warn_of_truing(top, drawn, mechanism)
    if not mechanism.wheels + mechanism.skids and not any(k.collisions for k in mechanism.links):
        kind = mechanism.world.kind
        raise top.error(
            "world",
            f"no link has a <collision>, so the robot would fall through the {kind}. Add one.",
        )
    return _honoured(wheels, mechanism) if for_engine else mechanism


def _warn_of_truing(top: Section, drawn: Mechanism, trued: Mechanism) -> None:
    turn, shift = largest_change(drawn, trued)
    changes = [f"turned by up to {show(turn, 'rad', 2)}"] * (turn > _VISIBLE_TURN)
    changes += [f"moved by up to {show(shift, 'm', 2)}"] * (shift > _VISIBLE_SHIFT)
    if changes:
        top.warn(
            "robot",
            f"the wheels are nearly square and level, and are taken as exactly so: links are "
            f"{' and '.join(changes)}. Write the file's angles and lengths with more digits.",
        )


def _listed(links: Iterable[str]) -> str:
    return ", ".join(map(repr, dict.fromkeys(links)))


def _wheel(table: Section, link: Link, seen: Wheel | None) -> Wheel:
    table.only(["radius", "crown", "axis", "centre"])
    radius = table.number("radius", "m", (seen and seen.radius) or None, "positive")
    usual = radius if seen and seen.crown == seen.radius else min(ENGINE_CROWN, radius)
    crown = table.number("crown", "m", usual, "non-negative")
    if crown > radius:
        raise table.error("crown", f"it exceeds the radius, {radius:g} m. Lower it.")
    axis = table.direction("axis", seen.axis if seen else None)
    centre = table.vector("centre", "m", seen.centre if seen else ORIGIN)
    _warn_of_lost_shapes(table, link)
    return Wheel(link.name, radius, crown, axis, centre)


def _skid(table: Section, link: Link) -> Skid:
    table.only(["radius", "centre"])
    radius, centre = None, ORIGIN
    if len(link.collisions) == 1:
        geometry, centre = link.collisions[0].geometry, link.collisions[0].pose.position
        radius = geometry.radius if isinstance(geometry, Sphere) else None
    _warn_of_lost_shapes(table, link)
    return Skid(
        link.name,
        table.vector("centre", "m", centre),
        table.number("radius", "m", radius, "positive"),
    )


def _warn_of_lost_shapes(table: Section, link: Link) -> None:
    if (count := len(link.collisions)) > 1:
        table.warn(None, f"this takes the place of all {count} collision shapes of the link.")


def _recognised(
    top: Section, mechanism: Mechanism, stance: Stance, eccentric: dict[Wheel, float]
) -> Mechanism:
    named = {*top.table("wheels"), *(skid.link for skid in mechanism.skids)}
    found = [wheel for wheel in (*stance.wheels(), *eccentric) if wheel.link not in named]
    if top.table("initial").number("z", "m", -stance.ground) > 1e-6 - stance.ground:
        # A ball touches alike as a wheel and as a shape.
        if any(wheel.crown < wheel.radius for wheel in found) or len(found) > 1:
            top.table("initial").warn(
                "z",
                "the robot starts in the air, so no wheel or caster is recognised: each touches "
                "by its own shape and friction. Declare them under [wheels] and [skids] if they "
                "should be thin rims and frictionless balls.",
            )
        return mechanism
    mechanism = replace(mechanism, wheels=(*mechanism.wheels, *found))
    if cams := [
        f"{wheel.link!r} is {eccentric[wheel] * 1e3:.3g} mm off its axle"
        for wheel in found
        if wheel in eccentric
    ]:
        top.warn(
            "world",
            f"the centre of wheel {', and that of '.join(cams)}, so it rolls like a cam. If that "
            "is not meant, move the joint in the CAD model.",
        )
    if rims := [wheel.link for wheel in found if wheel.crown < wheel.radius]:
        top.warn(
            "world",
            f"the cylinder of {_listed(rims)} rolls on one point, as a thin rim with a crown of "
            f"{ENGINE_CROWN * 1e3:g} mm. Declare [wheels.LINK] to confirm or change that.",
        )
    wheels = {wheel.link for wheel in mechanism.wheels}
    casters = stance.casters({*wheels, *top.table("skids")}) if wheels else []
    for link, ball in casters:
        mechanism = with_caster(mechanism, link, ball)
    if links := list(dict.fromkeys(link for link, _ in casters)):
        top.warn(
            "world",
            f"a sphere of {_listed(links)} is taken as a frictionless caster. To keep its "
            f"friction, write {links[0] if len(links) == 1 else 'LINK'} = false under [skids].",
        )
    known = named | wheels | {skid.link for skid in mechanism.skids}
    if links := [link for link in stance.rollers() if link not in known]:
        remedy = "declare " + ", ".join(f"[wheels.{link}]" for link in links)
        if any(stance.as_wheel(mechanism.link(link)) for link in links):
            remedy = f'stand a robot drawn with y up by initial.roll = "90 deg", or {remedy}'
        top.warn(
            "world",
            f"link {_listed(links)} turns and touches the {mechanism.world.kind}, but lies flat "
            f"or is not round about its axle. If it is a wheel, {remedy}.",
        )
    return mechanism


def _honoured(table: Section, mechanism: Mechanism) -> Mechanism:
    wheels = []
    for wheel in mechanism.wheels:
        crown = engine_crown(wheel, alone=len(mechanism.wheels) == 1)
        if abs(crown - wheel.crown) > 1e-12:
            table.table(wheel.link).warn(
                "crown",
                f"the engine cannot give this wheel a crown of {wheel.crown * 1e3:g} mm, so every "
                f"plant here has {crown * 1e3:g} mm. `run --plant exact` keeps the stated one.",
            )
        wheels.append(replace(wheel, crown=crown))
    return replace(mechanism, wheels=tuple(wheels))
