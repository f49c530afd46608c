"""Draw both revisions of the Gyrobot, in millimetres, and export them as STEP.

This stands in for a CAD program. It needs `pip install cadquery-ocp-novtk`; cosim does not.
"""

import math
from pathlib import Path
from typing import Any

from OCP.BRepBuilderAPI import BRepBuilderAPI_MakeFace, BRepBuilderAPI_MakePolygon
from OCP.BRepPrimAPI import BRepPrimAPI_MakeBox, BRepPrimAPI_MakeRevol
from OCP.gp import gp_Ax1, gp_Dir, gp_Pnt, gp_Trsf, gp_Vec
from OCP.Interface import Interface_Static
from OCP.Quantity import Quantity_Color, Quantity_TOC_sRGB
from OCP.STEPCAFControl import STEPCAFControl_Writer
from OCP.TCollection import TCollection_ExtendedString
from OCP.TDataStd import TDataStd_Name
from OCP.TDocStd import TDocStd_Document
from OCP.TopLoc import TopLoc_Location
from OCP.XCAFDoc import XCAFDoc_ColorSurf, XCAFDoc_DocumentTool

GREY, DARK, BLUE = (0.78, 0.8, 0.83), (0.11, 0.12, 0.14), (0.1, 0.36, 0.72)
RED, BRASS = (0.85, 0.18, 0.14), (0.88, 0.67, 0.22)


def turned(*outline: tuple[float, float]) -> Any:
    """An outline of (radius, y) points, turned about y."""
    polygon = BRepBuilderAPI_MakePolygon()
    for radius, y in outline:
        polygon.Add(gp_Pnt(radius, y, 0))
    polygon.Close()
    face = BRepBuilderAPI_MakeFace(polygon.Wire()).Face()
    return BRepPrimAPI_MakeRevol(face, gp_Ax1(gp_Pnt(), gp_Dir(0, 1, 0))).Shape()


def ring(inner: float, outer: float, width: float) -> Any:
    return turned((inner, -width / 2), (outer, -width / 2), (outer, width / 2), (inner, width / 2))


def box(x: float, y: float, z: float) -> Any:
    return BRepPrimAPI_MakeBox(gp_Pnt(-x / 2, -y / 2, -z / 2), x, y, z).Shape()


def at(x: float = 0, y: float = 0, z: float = 0, roll: float = 0) -> Any:
    placement = gp_Trsf()
    placement.SetRotation(gp_Ax1(gp_Pnt(), gp_Dir(1, 0, 0)), math.radians(roll))
    placement.SetTranslationPart(gp_Vec(x, y, z))
    return TopLoc_Location(placement)


def export(path: Path, parts: list[Any], unit: str = "MM") -> None:
    """Each part is a name, a solid or a list of parts, a colour, and where its copies are."""
    document = TDocStd_Document(TCollection_ExtendedString("XCAF"))
    shapes = XCAFDoc_DocumentTool.ShapeTool_s(document.Main())
    colours = XCAFDoc_DocumentTool.ColorTool_s(document.Main())

    def add(name: str, content: Any, colour: Any) -> Any:
        if isinstance(content, list):
            label = shapes.NewShape()
            for *part, places in content:
                inner = add(*part)
                for place in places:
                    shapes.AddComponent(label, inner, place)
        else:
            label = shapes.AddShape(content, False)
            colours.SetColor(label, Quantity_Color(*colour, Quantity_TOC_sRGB), XCAFDoc_ColorSurf)
        TDataStd_Name.Set_s(label, TCollection_ExtendedString(name, True))
        return label

    add(path.stem, parts, None)
    shapes.UpdateAssemblies()
    writer = STEPCAFControl_Writer()
    Interface_Static.SetCVal_s("write.step.unit", unit)
    Interface_Static.SetIVal_s("write.surfacecurve.mode", 0)
    writer.Transfer(document)
    writer.Write(str(path))


def gyrobot(rotor_name: str, rotor: Any) -> list[Any]:
    return [
        ("rim", ring(152, 170, 6), DARK, [at()]),
        ("cover", turned((165, 3), (157, 38), (100, 72), (100, 71), (156, 37.5), (164, 3)), GREY,
         [at(), at(roll=180)]),
        ("chassis", ring(66, 76, 40), GREY, [at(z=-50)]),
        ("motor", ring(0, 18, 60), BLUE, [at(z=44)]),
        ("battery", box(36, 60, 50), BLUE, [at(x=94, z=-78), at(x=-94, z=-78)]),
        ("gimbal_ring", ring(56, 62, 8), RED, [at(z=-50, roll=90)]),
        (rotor_name, rotor, BRASS, [at(z=-50)]),
    ]  # fmt: skip


if __name__ == "__main__":
    here = Path(__file__).parent
    export(here / "rev_a.step", gyrobot("rotor_solid", ring(0, 50, 39)))
    export(here / "rev_b.step", gyrobot("rotor_bored", ring(25, 50, 39)))
