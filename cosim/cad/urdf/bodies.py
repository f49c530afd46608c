"""Completes and checks the inertia of each rigid body: the links that fixed joints join.

Files often give a body's shapes to one link, its mass to another, and placeholders to the rest.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np

from cosim.cad.findings import Bearing, Finding, RefusedError, Severity, collecting_errors
from cosim.cad.options import ReadOptions
from cosim.cad.urdf import masses
from cosim.cad.urdf.links import ParsedLink
from cosim.cad.urdf.structure import Structure
from cosim.mechanism.description import Mechanism
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Link
from cosim.mechanism.pose import Pose
from cosim.mechanism.tree import rigid_tree

# A flat part's largest moment equals the sum of the other two. Rounding them to a few digits can
# break that triangle inequality by this fraction.
_UNNOTICED = 2e-3
_REPAIRABLE = 0.1  # changing each moment by this share would make the inertia possible
_COARSEST_ROUNDING = 1e-4  # [kg m²] a number with fewer decimals was typed, and not rounded
_SLIGHT = 0.01  # of a body's mass and moments, below which a link's warning is only a note
_ACCEPT = "repair_inertia = true in the scenario, or --repair-inertia"


def complete_inertias(
    structure: Structure, density: float, options: ReadOptions, findings: list[Finding]
) -> tuple[list[str], bool]:
    """Complete and check every body's inertia.

    Return the links whose mass is assumed, and whether every body's inertia is known.
    """
    links = structure.links
    tree = rigid_tree(Mechanism("", tuple(map(Link, links)), tuple(structure.joints)))
    members: list[dict[ParsedLink, Pose]] = [{} for _ in tree.bodies]
    for name, (body, pose) in tree.placements.items():
        members[body][links[name]] = pose
    # A file without any mass is only a drawing, so its root gets an assumed mass too.
    drawing = not any(link.inertial for link in links.values())
    free = options.free_base or structure.base == "free" or drawing
    assumed, errors = [], list[Finding]()
    for number, own in enumerate(members):
        if all(link.sound for link in own):
            with collecting_errors(errors):
                rigid = RigidBody(own, findings, "motion" if number else "base")
                if (number or free) and not rigid.inertia.mass:
                    assumed += rigid.assume_mass(density)
                rigid.judge(options.repair_inertia)
    findings += errors
    return assumed, not errors and all(link.sound for link in links.values())


def check_lone_links(structure: Structure, options: ReadOptions, findings: list[Finding]) -> None:
    """For a broken tree: check the links without a fixed joint, known to be whole bodies."""
    if len(structure.joints) < len(structure.places):
        return
    welded = {end for j in structure.joints if j.kind == "fixed" for end in (j.parent, j.child)}
    for link in structure.links.values():
        if link.sound and link.name not in welded:
            with collecting_errors(findings):
                RigidBody({link: Pose()}, findings, "motion").judge(options.repair_inertia)


@dataclass(eq=False)
class RigidBody:
    """Links joined by fixed joints, each with its pose in the body. Methods edit their inertia."""

    links: Mapping[ParsedLink, Pose]
    findings: list[Finding]
    bears_on: Bearing

    @property
    def inertia(self) -> Inertia:
        return sum((link.inertia.moved(pose) for link, pose in self.links.items()), Inertia())

    def assume_mass(self, density: float) -> list[str]:
        """Fill the shapes of the links that state no mass, and return their names."""
        filled = []
        for link in self.links:
            if link.inertial is None and (solid := _solid(link, density)):
                link.inertia = solid
                filled.append(link.name)
                message = (
                    f"link {link.name!r} has no mass, so its shapes are taken as solid at an "
                    f"assumed density of {density:g} kg/m³, which gives {solid.mass:.4g} kg"
                )
                remedy = "Give it an <inertial>, or set density in the scenario."
                self._report("warning", link, message, remedy)
        return filled

    def judge(self, accept_repair: bool) -> None:
        stated = [link for link in self.links if link.inertial and link.inertia.tensor.any()]
        for link in self.links:
            if link.inertia.mass and not link.inertia.tensor.any():
                self._moments_from_shapes(link, "has no moments of inertia")
            elif link.shapes and not link.inertia.mass:
                # Between two joints, a part that is drawn would be expected to weigh something.
                lone = not self.inertia.mass and self.bears_on == "motion"
                message = f"link {link.name!r} has a shape but no mass, so it weighs nothing"
                self._report("warning" if lone else "note", link, message, "Give its mass, if any.")
        if not stated:
            return
        shapes = [shape.moved(pose) for link, pose in self.links.items() for shape in link.shapes]
        if masses.is_absurd(self.inertia, shapes):
            for link in [k for k in stated if masses.is_absurd(k.inertia, k.shapes)]:
                self._replace_absurd(link, accept_repair)
        self._make_possible(max(stated, key=lambda link: link.inertia.excess), accept_repair)
        for link in stated:
            if found := masses.misfit(link.name, link.inertia, link.shapes):
                self._report(
                    self._severity(link), link, f"{found[0]}. It is used as written", found[1]
                )

    def _moments_from_shapes(self, link: ParsedLink, fault: str) -> None:
        """Take the moments from the shapes, at the stated mass."""
        assert link.inertial is not None
        if solid := _solid(link, 1.0):
            mass, placed = link.inertia.mass, link.inertial.optional("origin")
            centre = link.inertia.com if placed else solid.com
            link.inertia = Inertia(mass, solid.central * mass / solid.mass, Pose(centre))
            message = f"link {link.name!r} {fault}, so its shapes are taken as a uniform solid"
            self._report(self._severity(link), link, message, "Give its <inertia> in full.")
        elif not link.inertial.optional("inertia"):
            message = f"link {link.name!r} has no <inertia> and no shape, so it is a point mass"
            self._report(self._severity(link), link, message, "Give its moments.")

    def _replace_absurd(self, link: ParsedLink, accepted: bool) -> None:
        if accepted:
            self._moments_from_shapes(link, "has an inertia far too large for its size")
        elif found := masses.misfit(link.name, link.inertia, link.shapes):
            raise (link.inertial or link.element).error(
                found[0], f"{found[1]} To take it from the shapes, set {_ACCEPT}."
            )

    def _make_possible(self, worst: ParsedLink, accepted: bool) -> None:
        body = self.inertia
        least, _, most = moments = np.linalg.eigvalsh(body.tensor)
        if body.excess <= _UNNOTICED * most and least >= -1e-12 * most:
            if worst.inertia.excess > _SLIGHT * most:
                message = (
                    f"the inertia of link {worst.name!r} is impossible alone, but not with what "
                    "is fixed to it. It is used as written"
                )
                self._report("warning", worst, message, "Export it again.")
            return
        fault = (
            f"the inertia of link {worst.name!r}"
            f"{', with what is fixed to it,' * (sum(k.inertia.mass > 0 for k in self.links) > 1)} "
            f"is impossible: its principal moments are {_listed(moments)} kg m²"
        )
        allowed = max(_REPAIRABLE * moments.sum(), sum(map(_rounding, self.links)))
        if body.excess > allowed and not accepted:
            raise (worst.inertial or worst.element).error(
                fault,
                "None may be negative or exceed the other two together. Export it again, or "
                f"accept the nearest possible one with {_ACCEPT}.",
            )
        repaired = body.nearest_possible()
        axes = self.links[worst].rotation @ worst.inertia.frame.rotation
        change = axes.T @ (repaired.central - body.central) @ axes
        worst.inertia = replace(worst.inertia, tensor=worst.inertia.tensor + change)
        used = _listed(np.linalg.eigvalsh(repaired.tensor))
        message = f"{fault}. The nearest possible are used: {used}"
        self._report("warning", worst, message, "Export it again.")

    def _severity(self, link: ParsedLink) -> Severity:
        body, own = self.inertia, link.inertia
        slight = own.mass < _SLIGHT * body.mass
        return (
            "note" if slight and own.tensor.trace() < _SLIGHT * body.tensor.trace() else "warning"
        )

    def _report(self, severity: Severity, link: ParsedLink, message: str, remedy: str) -> None:
        place = link.inertial or link.element
        self.findings.append(place.finding(severity, message, remedy, self.bears_on))


def _solid(link: ParsedLink, density: float) -> Inertia | None:
    """The inertia of a link's shapes as a uniform solid. A faulty visual is an error if needed."""
    if link.undrawn and not link.solids:
        why = f"link {link.name!r} needs its visual for its inertia, but"
        raise RefusedError(*(replace(f, message=f"{why} {f.message}") for f in link.undrawn))
    return masses.measured(([] if link.undrawn else link.visuals, link.solids), density)


def _rounding(link: ParsedLink) -> float:
    """How far rounding in the link's <inertia> could break the triangle inequality [kg m²]."""
    if not link.inertia.mass or not (
        link.inertial and (given := link.inertial.optional("inertia"))
    ):
        return 0.0
    numbers = (Decimal(given.text(f"i{a}", "0")) for a in ("xx", "yy", "zz", "xy", "xz", "yz"))
    step = 10.0 ** min(0, *(int(number.as_tuple().exponent) for number in numbers))
    # Each moment may be off by half a step, and products shift the greatest by one step more.
    steps = 3.5 if np.triu(link.inertia.tensor, 1).any() else 1.5
    return steps * step if step <= _COARSEST_ROUNDING else 0.0


def _listed(moments: Iterable[float]) -> str:
    return "{:.4g}, {:.4g} and {:.4g}".format(*moments)
