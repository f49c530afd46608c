"""`cosim inspect`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from typing import TYPE_CHECKING

import cosim
from cosim.cli.reading import declare_reading, reading
from cosim.cli.terminal import Outcome, columns
from cosim.cli.warnings import warning_lines

if TYPE_CHECKING:
    from cosim.base.clearance import Clearance
    from cosim.mechanism.parts import Joint
    from cosim.workflows.inspection import Inspection

_ENTRIES = {"xx": (0, 0), "yy": (1, 1), "zz": (2, 2), "xy": (0, 1), "xz": (0, 2), "yz": (1, 2)}


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a CAD export")
    parser.add_argument(
        "--draw",
        metavar="OUT.html",
        help="also write a 3D page with a slider for each joint, and the findings on their links",
    )
    parser.add_argument(
        "--clearance",
        action="store_true",
        help="also find the least distance between each two links over the joints' ranges",
    )
    declare_reading(parser)


def execute(options: Namespace) -> Outcome:
    seen = cosim.inspect(
        options.file, draw=options.draw, clearance=options.clearance, **reading(options)
    )
    parts = [_whole(seen), _tree(seen), _inertias(seen), _findings(seen)]
    parts += [_clearance(seen.clearance)] if seen.clearance else []
    parts += [f"Written: {options.draw}\n"] if options.draw else []
    return Outcome("\n".join(parts), seen.summary())


def _whole(seen: "Inspection") -> str:
    rows = [
        ("mass", f"{seen.total_mass:.6g} kg"),
        ("centre of mass", f"{_numbers(seen.com)} m" if seen.total_mass else "none"),
        ("visual extent", f"{_numbers(seen.visual_extent, ' x ')} m"),
        ("movable joints", str(seen.movable_joints)),
        ("degrees of freedom", f"{seen.degrees_of_freedom}, and 6 more if the root is free"),
    ]
    title = f"{seen.name}, in the frame of {seen.mechanism.root} with joints at zero"
    return f"{title}\n{columns(rows)}"


def _tree(seen: "Inspection") -> str:
    rows = [("link", "joint", "mass [kg]", "centre of mass [m]", "collides as")]
    waiting = [(seen.mechanism.root, "", 0)]
    while waiting:
        name, joint, depth = waiting.pop()
        link = seen.links[name]
        counts = {kind: link.collisions.count(kind) for kind in link.collisions}
        shapes = ", ".join(kind if n == 1 else f"{kind} x {n}" for kind, n in counts.items())
        centre = _numbers(link.com) if link.mass else ""
        rows.append(("  " * depth + name, joint, f"{link.mass:.6g}", centre, shapes))
        below = [joint for joint in seen.mechanism.joints if joint.parent == name]
        waiting += [(joint.child, _joint(joint), depth + 1) for joint in reversed(below)]
    return "Tree, with each link in its own frame\n" + columns(rows)


def _joint(joint: "Joint") -> str:
    endless = joint.kind == "revolute" and not joint.limits
    text = f"{joint.name}: {'continuous' if endless else joint.kind}"
    text += f" ({_numbers(joint.axis)})" if joint.kind != "fixed" else ""
    text += f", {_numbers(joint.limits, ' to ')} {joint.unit}" if joint.limits else ""
    return text + (f", mimics {joint.mimic.joint}" if joint.mimic else "")


def _inertias(seen: "Inspection") -> str:
    tensors = [(name, link.inertia) for name, link in seen.links.items() if link.mass]
    rows = [
        (name, *_numbers((tensor[at] for at in _ENTRIES.values()), " ").split())
        for name, tensor in [*tensors, ("(whole)", seen.inertia)]
    ]
    return "Inertia about the centre of mass [kg m^2]\n" + columns([("link", *_ENTRIES), *rows])


def _clearance(found: "Clearance") -> str:
    rows = [(p.subject, p.size, " and ".join(p.parts), p.pose) for p in found.pairs]
    text = "Clearance over the joints' ranges\n"
    header = ("links", "least distance", "closest parts", "at")
    text += columns([header, *rows]) if rows else "No pair of links is left to measure.\n"
    omitted = [(" and ".join(each.links), each.reason) for each in found.left_out]
    omitted += [(link, "it has no shape") for link in found.shapeless]
    return text + (f"\nNot measured\n{columns(omitted)}" if omitted else "")


def _findings(seen: "Inspection") -> str:
    if not seen.findings:
        return "No findings.\n"
    notes = sum(finding.severity == "note" for finding in seen.findings)
    told = f"Notes, which change no result, are in --json and --draw: {notes}.\n" if notes else ""
    return warning_lines(seen.warnings) + told


def _numbers(values: Iterable[float], between: str = ", ") -> str:
    """Format numbers, showing as 0 those that are only rounding error beside the largest."""
    listed = list(values)
    least = 1e-9 * max(map(abs, listed))
    return between.join(f"{value:.5g}" if abs(value) > least else "0" for value in listed)
