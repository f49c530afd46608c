"""The 3D replay as a part of the page, with its key and a map of the course."""

import numpy as np

from cosim.base.markup import Html, note, tag
from cosim.base.plotting.palette import Pen, pen
from cosim.base.signals import Array
from cosim.base.units import conversion, show
from cosim.display.browser.playback import replay_html
from cosim.display.scene import motion
from cosim.display.scene.scene import Scene, build_scene
from cosim.results.result import Result
from cosim.results.tables import seconds, swatch

_MAP_POINTS = 300
_MOST_POSES = 60_000  # of a team's bodies: about 2 MB of the page, and 3 s to write
_FEWEST_FRAMES = 100


def replay(result: Result) -> Html:
    scene = build_scene(result, _times(result))
    # Only these two characters can end the attribute; escaping the rest would add bulk.
    document = replay_html(scene).replace("&", "&amp;").replace('"', "&quot;")
    frame = Html(f'<iframe title="3D replay" allowfullscreen srcdoc="{document}"></iframe>')
    return tag(
        "div",
        tag("div", _key(result, scene), frame, _map(scene), class_="stage"),
        note(_caption(scene)),
        id="replay",
    )


def _times(result: Result) -> Array | None:
    """A large team gets fewer frames, so that its page stays small."""
    if not result.robots:
        return None
    mechanisms = [own.mechanism for own in result.robots.values()]
    moving = sum(3 + len(m.movable_joints) + len(m.actuators) for m in mechanisms)
    poses = (moving + 25 * len(result.ties)) * min(2, len(result.runs))
    times = motion.frame_times(max(run.duration for run in result.runs.values()))
    return np.linspace(0, times[-1], min(len(times), max(_FEWEST_FRAMES, _MOST_POSES // poses)))


def _key(result: Result, scene: Scene) -> Html:
    roles = {scene.solids[0].plant: "solid"} | {ghost.plant: "ghost" for ghost in scene.ghosts}
    entries = []
    for plant, run in result.runs.items():
        if result.robots and plant not in roles:
            continue
        role = roles.get(plant, "trail")
        if run.stop.reason != "finished" and not result.robots:
            role += f", stops at {seconds(run.stop.time)}"
        line = swatch(Pen(pen(plant).colour))
        if result.robots and plant == scene.solids[0].plant:
            line, role = Html(), f"{role}, a colour for each robot"
        entries.append(tag("li", line, plant, tag("small", f" {role}")))
    if scene.references:
        entries.append(tag("li", swatch(scene.references[0].pen), "reference"))
    return tag("ul", *entries, class_="key")


def _caption(scene: Scene) -> str:
    squares = f"Grid squares are {show(scene.ground.cell, 'm')}"
    sentences = [squares + ("." if scene.ground.solid else "; the grid is not a surface.")]
    if scene.ghosts:
        sentences.append("The ghost is in its true place: where the two agree, it tints the robot.")
    if scene.slowed:
        rpm = conversion("rad/s", "rpm")
        rates = ", ".join(f"{name} ({rate * rpm:.0f} rpm)" for name, rate in scene.slowed.items())
        sentences.append(f"Drawn slowed, so as not to strobe: {rates}.")
    if scene.has_propellers:
        sentences.append("Propellers are drawn slowed, and turn faster as they push harder.")
    if scene.site.is_team:
        sentences.append("The command cosim view has more frames, and can follow any one robot.")
    return " ".join([*sentences, "Drag to orbit, scroll to zoom."])


def _map(scene: Scene) -> Html:
    """A camera that follows the robot loses the course, so show that too, with a moving dot."""
    lead = scene.trails[0]
    if scene.site.is_team or not scene.camera.follows or len(lead.t) < 2:
        return Html()
    trails = [*scene.references, lead]
    everywhere = np.vstack([trail.points[:, :2] for trail in trails])
    span = float(np.ptp(everywhere, axis=0).max())
    if span < scene.size:
        return Html()
    middle = (everywhere.min(axis=0) + everywhere.max(axis=0)) / 2

    def placed(points: Array) -> Array:
        kept = np.linspace(0, len(points) - 1, min(len(points), _MAP_POINTS)).round().astype(int)
        return np.asarray(np.round((points[kept, :2] - middle) * (84 / span, -84 / span) + 50, 1))

    lines = [
        tag(
            "polyline",
            points=" ".join(f"{x},{y}" for x, y in placed(trail.points)),
            stroke=trail.pen.colour,
            class_="driven" if trail is lead else "wanted",
        )
        for trail in trails
    ]
    x, y = placed(lead.points)[0]
    return tag(
        "svg",
        *lines,
        tag("circle", cx=str(x), cy=str(y), r="3.6", fill=lead.pen.colour),
        tag("path", d="M8 99v3H92v-3", class_="ruler"),
        tag("text", show(span, "m"), x="50", y="111"),
        class_="map",
        viewBox="0 0 100 116",
        role="img",
        aria_label="Map of the course",
        data_duration=str(lead.t[-1]),
    )
