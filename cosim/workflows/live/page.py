"""The ground station's page, and what it is told about a session. `page.js` fills it in."""

from importlib.resources import files
from typing import Any

from cosim.base.markup import Html, tag
from cosim.base.plotting.palette import pen, robot_pen
from cosim.base.units import show
from cosim.display.browser.stage import rgb
from cosim.display.scene.site import ALONE
from cosim.display.workbench.page import assets
from cosim.mechanism.world import GRAVITY
from cosim.scenario.team import BuiltTeam
from cosim.workflows.live.overlays import COLOURS
from cosim.workflows.live.picture import PATH_COLOUR, Picture
from cosim.workflows.live.session import Session

_COMMANDED = "One controller commands the team, so its gains and set-points cannot be moved here."


def html(session: Session) -> str:
    def resource(name: str) -> Html:
        return Html((files(__package__) / name).read_text(encoding="utf-8"))

    head = (
        tag("title", f"{session.planned.name} · live"),
        assets(),
        tag("style", resource("page.css")),
    )
    script = tag("script", resource("controls.js"), resource("page.js"))
    return resource("page.html").format(head="".join(head), script=script)


def layout(session: Session, picture: Picture) -> dict[str, Any]:
    """What holds until another robot is chosen."""
    site, planned = picture.stage.site, session.planned
    key = {plant: rgb(pen(plant).colour) for plant in session.plants}
    if site.is_team:
        del key[session.plant]
        key = {name: rgb(robot_pen(n).colour) for n, name in enumerate(session.seats)} | key
    if any(seat.planned.setup.reference for seat in session.seats.values()):
        key["reference"] = PATH_COLOUR
    weight = show(site.robots[picture.chosen].mechanism.mass * GRAVITY, "N")
    length = show(picture.overlays.weight_length, "m")
    return {
        "name": planned.name,
        "saves": session.saves,
        "robots": list(session.seats) if site.is_team else [],
        "robot": picture.chosen,
        "cameras": picture.modes,
        "key": list(key.items()),
        "overlays": [(name, COLOURS.get(name, (20, 20, 20))) for name in picture.overlays.shown],
        "scales": f"An arrow of {length} is {weight}, or 1 m/s of slip. "
        f"Grid squares are {show(site.ground.cell, 'm')}. Fast rotors are drawn slowed.",
        "remark": _COMMANDED if isinstance(planned, BuiltTeam) and planned.controller else "",
    }


def progress(session: Session, robot: str) -> dict[str, Any]:
    """How far the run has got, and what has been done to this robot."""
    stops = [
        f"{plant}{name and f', {name}'}: {stop.reason.replace('_', ' ')} at {stop.time:.5g} s. "
        + stop.detail
        for name, seat in session.seats.items()
        for plant, loop in seat.loops.items()
        if (stop := loop.stop) and stop.reason != "finished"
    ]
    return {
        "time": session.time,
        "duration": session.duration,
        "endless": session.open_ended,
        "notices": [*stops, *session.notices],
        "markers": [
            {
                "label": event.detail,
                "start": event.start,
                "end": event.end,
                "plant": "",
                "signal": "",
            }
            for event in session.events
            if robot == ALONE or event.subject.startswith(f"{robot}.")
        ],
    }
