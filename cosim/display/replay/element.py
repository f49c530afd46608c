"""The 3D replay as one element of a page, with its styles and its script. It needs no network.

`replay(result)` shows one result's plants. `replay_together(results, colours)` shows the first run
of each result, each in its own shapes: the one that is followed solid, and the others as ghosts.

Give either as the `stage` of a workbench's `board`. It mounts itself, follows `Workbench.clock`,
and hides what the board hides (the event `wb-hidden`, whose detail lists the runs). A run is named
by its plant or, among several results, by its key in `results`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.resources import files

import numpy as np

from cosim.base.markup import Html, note, tag
from cosim.base.plotting.palette import RIVALS, Pen
from cosim.base.signals import Array
from cosim.base.units import conversion, show
from cosim.display.replay.packing import Layer, packed
from cosim.display.replay.subjects import subjects_of
from cosim.display.scene import motion
from cosim.display.scene.arrows import KINDS, Scales, scales_for
from cosim.display.scene.forces import forces_of
from cosim.display.scene.scene import Scene, build_scene
from cosim.results.result import Result
from cosim.results.tables import seconds, swatch

_SCRIPTS = ("tracks.js", "camera.js", "painter.js", "overlay.js", "replay.js")
_MOST_POSES = 150_000  # of all bodies: under 2 MB of the page
_FEWEST_FRAMES = 100
_MEANINGS = {
    "contact": "on the robot, from the point of contact",
    "thrust": "from each hub",
    "loads": "of the parent link on the child, with two heads for a moment",
    "clearance": "the least gap of the run, marked where it was",
}
_SIDES = {"angle": "An angle", "side": "The side", "top": "The top"}


def replay(result: Result) -> Html:
    scene = build_scene(result, _times([result]))
    return _element([Layer(scene, forces_of(result, scene.times))], _plants(result, scene))


def replay_together(
    results: Mapping[str, Result], colours: Mapping[str, str] | None = None
) -> Html:
    """`colours` are as "#0072b2", by result. One result alone is shown with all of its plants."""
    if len(results) == 1:
        return replay(*results.values())
    colours = colours or {name: RIVALS[n % len(RIVALS)].colour for n, name in enumerate(results)}
    times = _times(list(results.values()))
    layers: list[Layer] = []
    key = []
    for name, result in results.items():
        plant, run = next(iter(result.runs.items()))
        scene = build_scene(replace(result, runs={plant: run}, log=None), times)
        key.append(_entry(name, colours[name], "ghost" if layers else "solid"))
        layers.append(Layer(scene, forces_of(result, times), name, colours[name]))
    return _element(layers, key)


def _times(results: Sequence[Result]) -> Array:
    """A large team gets fewer frames, so that its page stays small."""
    poses = 0
    for result in results:
        mechanisms = [own.mechanism for own in result.robots.values() or [result]]
        moving = sum(3 + len(m.movable_joints) + len(m.actuators) for m in mechanisms)
        lead = next(iter(result.runs.values()))
        arrows = sum(s.name.endswith(("_force_x", "_moment_x", "_grip")) for s in lead.signals)
        poses += (moving + 25 * len(result.ties)) * min(2, len(result.runs)) + 2 * arrows
    times = motion.frame_times(max(run.duration for each in results for run in each.runs.values()))
    return np.linspace(0, times[-1], min(len(times), max(_FEWEST_FRAMES, _MOST_POSES // poses)))


def _element(layers: Sequence[Layer], key: list[Html]) -> Html:
    scene = layers[0].scene
    if scene.references:
        key.append(_entry("reference", scene.references[0].pen.colour, ""))
    subjects = subjects_of({layer.name: layer.scene for layer in layers})
    sides = _SIDES | ({"top": "The front"} if scene.site.world.kind == "wall" else {})
    follow = tag("select", *(tag("option", subject.name) for subject in subjects))
    side = tag("select", *(tag("option", text, value=value) for value, text in sides.items()))
    scales = scales_for([m for layer in layers for m in layer.forces.marks], scene.site)
    kinds = [kind for kind in KINDS if any(kind in layer.forces.kinds for layer in layers)]
    choices = [tag("label", "Camera on", follow), tag("label", "from", side), *map(_switch, kinds)]
    if layers[1:]:
        results = (tag("option", layer.name, value=layer.name) for layer in layers)
        choices.insert(2, tag("label", "Follow", tag("select", *results)))
    script = "\n".join(map(_resource, _SCRIPTS))
    return tag(
        "div",
        tag("style", _resource("replay.css")),
        tag("div", *choices, class_="choices"),
        tag(
            "div",
            tag("canvas"),
            tag("canvas", tabindex="0", role="img", aria_label="3D replay"),
            tag("ul", *key, class_="cast"),
            tag("p", "This browser has no WebGL 2 to draw with.", class_="unable", hidden=""),
            class_="scene",
        ),
        *(_force_note(kind, layers, scales) for kind in kinds),
        note(_caption(scene, ghosts=len(layers) > 1 or bool(scene.ghosts))),
        tag("script", packed(layers, subjects, scales), type="application/json"),
        tag("script", Html(f"(() => {{\n{script}}})();")),
        id="replay",
        class_="replay",
    )


def _switch(kind: str) -> Html:
    box = Html(f'<input type="checkbox" value="{kind}" style="accent-color:{KINDS[kind].colour}">')
    return tag("label", box, KINDS[kind].title)


def _force_note(kind: str, layers: Sequence[Layer], scales: Scales) -> Html:
    """The scale and the meaning of a kind's marks, shown while they are."""
    marks = [mark for layer in layers for mark in layer.forces.marks if mark.kind == kind]
    phrases = [scales.phrase(marks), _MEANINGS[kind]] if marks else []
    if kind == "clearance":
        phrases += dict.fromkeys(f"between {mark.name}" for mark in marks)
    elif marks and len(times := layers[0].scene.times) > 1:
        phrases.append(f"shown every {show(float(times[1]), 's')}")
    phrases += dict.fromkeys(p for k in layers for about, p in k.forces.remarks if about == kind)
    title = tag("b", KINDS[kind].title, style=f"color:{KINDS[kind].colour}")
    return tag("p", title, f": {'; '.join(phrases)}.", class_="note", data_force=kind, hidden="")


def _plants(result: Result, scene: Scene) -> list[Html]:
    roles = {scene.solids[0].plant: "solid"} | {ghost.plant: "ghost" for ghost in scene.ghosts}
    entries = []
    for trail in scene.members[0].trails:
        plant, colour = trail.name, trail.pen.colour
        role, stop = roles.get(plant, "trail"), result.runs[plant].stop
        if stop.reason != "finished" and not result.robots:
            role += f", stops at {seconds(stop.time)}"
        if result.robots and role == "solid":
            colour, role = "", "solid, a colour for each robot"
        entries.append(_entry(plant, colour, role))
    return entries


def _entry(run: str, colour: str, role: str) -> Html:
    line = swatch(Pen(colour)) if colour else Html()
    return tag("li", line, run, tag("small", f" {role}"), data_run=run)


def _caption(scene: Scene, ghosts: bool) -> str:
    squares = f"Grid squares are {show(scene.ground.cell, 'm')}"
    sentences = [squares + ("." if scene.ground.solid else "; the grid is not a surface.")]
    if ghosts:
        sentences.append("The ghost is in its true place: where the two agree, it tints the robot.")
    if scene.slowed:
        rpm = conversion("rad/s", "rpm")
        rates = ", ".join(f"{name} ({rate * rpm:.0f} rpm)" for name, rate in scene.slowed.items())
        sentences.append(f"Drawn slowed, so as not to strobe: {rates}.")
    if scene.has_propellers:
        sentences.append("Propellers are drawn slowed, and turn faster as they push harder.")
    return " ".join([*sentences, "Drag to orbit, with Shift to pan. Click, then scroll to zoom."])


def _resource(name: str) -> Html:
    return Html(files("cosim.display.replay").joinpath(name).read_text(encoding="utf-8"))
