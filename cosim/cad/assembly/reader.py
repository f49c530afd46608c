"""An assembly file: the links, masses and joints that a STEP file or loose meshes cannot state."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cosim.base.document import Document, Key
from cosim.base.errors import InputError, suggest
from cosim.base.section import Section
from cosim.cad.assembly import materials
from cosim.cad.assembly.joints import read_axes, read_joint
from cosim.cad.assembly.parts import Part, listed, read_parts, source_files
from cosim.cad.findings import Finding, Severity
from cosim.cad.meshes.collision import collision_shapes
from cosim.cad.meshes.solids import inertia_of
from cosim.cad.urdf import checks
from cosim.cad.urdf.imported import Imported
from cosim.cad.urdf.masses import FAR
from cosim.cad.urdf.xml import Element
from cosim.mechanism.description import Mechanism
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Mesh

FORMAT = 1
_MOST_LINKS = 1000
_SOURCE = ("step", "meshes", "unit")
_KEYS = ("format", "name", *_SOURCE, "ignore", "assume", "axes", "materials")


@dataclass(frozen=True)
class PartUse:
    """The link that a part went into, and its mass. An ignored part has no link."""

    name: str
    link: str | None
    mass: float  # [kg]


def read_assembly(path: str | Path) -> Imported:
    return assemble(Document.read(Path(path)), Path(path))[0]


def assemble(document: Document, path: Path) -> tuple[Imported, list[PartUse]]:
    top = Section(document)
    top.check_format(FORMAT)
    top.only((*_KEYS, "parts", "links", "joints"))
    table = top.table("links")
    if not 1 <= len(table.values) <= _MOST_LINKS:
        raise top.error(None, f"give from 1 to {_MOST_LINKS} links, each as [links.NAME].")
    for name in table:
        table.table(name).only(("parts", "collision", *materials.WEIGHTS))
    parts, export = read_parts(top), read_axes(top.table("axes"))
    members = _parts_by_link(top, parts)
    _check_size(top, parts)
    inertias, guessed = _part_inertias(top, parts, members)
    entries = top.table("joints")
    rated = [read_joint(name, entries.table(name), list(table), parts, export) for name in entries]
    joints, places = [joint for joint, _ in rated], _places(entries, path)
    checks.check_tree(joints, _places(table, path), places)

    # Every link's frame is parallel to the root's, and sits at its joint.
    frames = dict.fromkeys(table, Pose()) | {joint.child: joint.origin for joint in joints}
    links, findings = [], list[Finding]()
    for name, own in members.items():
        into = frames[name].inverse() @ export
        inertia = sum((inertias[part] for part in own), Inertia()).moved(into)
        visuals = tuple(part.shape.moved(into) for part in own)
        link = Link(name, Inertia(inertia.mass, inertia.central, Pose(inertia.com)), visuals)
        for part in _colliding(table.table(name), own):
            shapes, note = collision_shapes(part.shape.moved(into))
            link = replace(link, collisions=link.collisions + shapes)
            if note:
                text = f"{document.place(('links', name))}: part {part.name!r}: {note}"
                findings.append(_finding("note", text, document, path))
        links.append(link)
    placed = tuple(_in_parent_frame(joint, frames) for joint in joints)
    if not (title := top.text("name", "").strip()).isprintable():
        raise top.error("name", "this name has stray characters. Retype it.")
    mechanism = Mechanism(title or path.stem, tuple(links), placed)
    checks.check_moving_masses(mechanism, places)

    findings += [_finding("warning", text, document, path) for text in document.warnings]
    homes = {part: name for name, own in members.items() for part in own}
    uses = [PartUse(p.name, homes.get(p), inertias.get(p, Inertia()).mass) for p in parts]
    if ignored := [use.name for use in uses if use.link is None]:
        text = f"{document.place(('ignore',))}: left out, with their mass: {listed(ignored)}"
        findings.append(_finding("note", text, document, path))
    imported = Imported(
        mechanism,
        tuple(sorted(findings, key=lambda finding: finding.line or 0)),
        (path.resolve(), *source_files(top)),
        {joint.name: rating for joint, rating in rated},
        tuple(dict.fromkeys(homes[part] for part in guessed)),
    )
    return imported, uses


def _check_size(top: Section, parts: Sequence[Part]) -> None:
    meshes = [(p.name, p.shape.geometry) for p in parts if isinstance(p.shape.geometry, Mesh)]
    size, name = max((float(np.ptp(mesh.vertices, axis=0).max()), name) for name, mesh in meshes)
    if size > FAR:
        remedy = "Check the unit." if "unit" in top else "If it is not, export it in metres."
        top.warn("step" if "step" in top else "meshes", f"{name!r} is {size:.4g} m long. {remedy}")


def _in_parent_frame(joint: Joint, frames: Mapping[str, Pose]) -> Joint:
    return replace(joint, origin=frames[joint.parent].inverse() @ joint.origin)


def _patterns(entry: Section, key: str, parts: Sequence[Part]) -> tuple[str, ...]:
    patterns = entry.texts(key, ())
    for pattern in patterns:
        _warn_if_unmatched(entry, key, pattern, parts)
    return patterns


def _warn_if_unmatched(entry: Section, key: str, pattern: str, parts: Sequence[Part]) -> None:
    if not any(part.fit(pattern) for part in parts):
        remedy = suggest(pattern, [part.family for part in parts][:200])
        entry.warn(key, f"{pattern!r} matches no part. {remedy}")


def _closest(part: Part, claims: Mapping[Key, Sequence[str]], top: Section) -> Key | None:
    """The key whose patterns match the part most specifically. A tie is an error."""
    fits = {key: max(map(part.fit, patterns), default=0) for key, patterns in claims.items()}
    best = max(fits.values(), default=0)
    keys = [key for key, fit in fits.items() if fit == best > 0]
    if len(keys) > 1:
        raise InputError(
            f"{top.document.place(keys[1])}: part {part.name!r} is also matched at "
            f"{top.document.place(keys[0])}. Name it in full in one of them only."
        )
    return keys[0] if keys else None


def _parts_by_link(top: Section, parts: Sequence[Part]) -> dict[str, list[Part]]:
    table = top.table("links")
    claims: dict[Key, Sequence[str]] = {("ignore",): _patterns(top, "ignore", parts)}
    for name in table:
        table.table(name).raw("parts")
        claims["links", name] = _patterns(table.table(name), "parts", parts)
    homes = {part: _closest(part, claims, top) for part in parts}
    if homeless := [part.name for part, home in homes.items() if home is None]:
        remedy = "Add each to the parts of a link, or to ignore."
        raise top.error("links", f"these parts are in no link: {listed(homeless)}. {remedy}")
    members = {name: [p for p in parts if homes[p] == ("links", name)] for name in table}
    for name, own in members.items():
        if claims["links", name] and not own:
            remedy = f"Correct its parts. The export has {listed(part.name for part in parts)}."
            raise table.error(name, f"no part is left for this link. {remedy}")
    return members


def _part_inertias(
    top: Section, parts: Sequence[Part], members: Mapping[str, Sequence[Part]]
) -> tuple[dict[Part, Inertia], list[Part]]:
    """Each part's inertia, and the parts whose mass comes from the assumed material."""
    known, table = materials.read_materials(top.table("materials")), top.table("parts")
    claims: dict[Key, Sequence[str]] = {}
    for pattern in table:
        table.table(pattern).only(materials.WEIGHTS)
        if materials.weight_key(table.table(pattern)):
            _warn_if_unmatched(table, pattern, pattern, parts)
            claims["parts", pattern] = [pattern]
    with top.at("step" if "step" in top else "meshes"):
        solids = {part: _solid(part) for own in members.values() for part in own}
    densities: dict[Part, float] = {}
    for part, solid in solids.items():
        if claim := _closest(part, claims, top):
            entry = table.table(str(claim[1]))
            key = materials.weight_key(entry) or ""
            densities[part] = materials.density(entry, key, known, solid.mass)
    for name, own in members.items():
        entry, rest = top.table("links").table(name), [p for p in own if p not in densities]
        given = materials.weight_key(entry)
        if given == "mass" and (not own or len(rest) < len(own)):
            message = "a link's mass is spread over all its parts. Weigh the link, or its parts."
            raise entry.error(given, message)
        if given:
            volume = sum(solids[part].mass for part in rest)
            densities |= dict.fromkeys(rest, materials.density(entry, given, known, volume))
    if bare := [part for part in solids if part not in densities]:
        names = listed(part.name for part in bare)
        remedy = "Give a material, density or mass, under [parts] or for the link."
        if "assume" not in top:
            raise top.error("parts", f"these parts have no material: {names}. {remedy}")
        densities |= dict.fromkeys(bare, materials.density(top, "assume", known, 0.0))
        top.warn("assume", f"the mass of {names} is a guess, as {top.text('assume')}. {remedy}")
    return {
        part: Inertia(solid.mass * densities[part], solid.tensor * densities[part], solid.frame)
        for part, solid in solids.items()
    }, bare


def _solid(part: Part) -> Inertia:
    try:
        return inertia_of([part.shape], 1.0)
    except InputError:
        raise InputError(
            f"part {part.name!r} is not closed, so it has no volume. Export it as a solid, or "
            "list it under ignore in the assembly file."
        ) from None


def _colliding(entry: Section, own: Sequence[Part]) -> list[Part]:
    patterns = _patterns(entry, "collision", own) if "collision" in entry else ("*",)
    return [part for part in own if any(map(part.fit, patterns))]


def _places(table: Section, path: Path) -> dict[str, Element]:
    """Dummy XML elements, so that the URDF checks can report this file's line numbers."""
    places = {}
    for name in table:
        if not name or name != name.strip() or not name.isprintable():
            raise table.error(name, "this name is blank or has stray characters. Retype it.")
        line = _finding("note", table.document.place((*table.key, name)), table.document, path).line
        places[name] = Element(str(table.key[0]), {"name": name}, path, line or 0)
    return places


def _finding(severity: Severity, placed: str, document: Document, path: Path) -> Finding:
    """Parse a message that begins with its place in the document and may end with a remedy."""
    text, line = placed.removeprefix(document.name).removeprefix(", "), None
    if text.startswith("line "):
        number, _, text = text.removeprefix("line ").partition(", ")
        line = int(number)
    message, _, remedy = text.rpartition(". ") if severity == "warning" else (text, "", "")
    return Finding(severity, message or remedy, path, line, remedy if message else "")
