"""`cosim import`."""

from argparse import ArgumentParser, Namespace

from cosim.cli.reading import declare_reading, reading
from cosim.cli.terminal import Outcome, columns, paragraphs


def declare(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file",
        nargs="+",
        metavar="FILE",
        help="a STEP file, meshes, an assembly file, or a URDF, xacro, folder or zip",
    )
    parser.add_argument("--out", metavar="DIR", required=True, help="the package's folder")
    parser.add_argument("--unit", help="the unit of STL and OBJ meshes, such as mm")
    declare_reading(parser)


def execute(options: Namespace) -> Outcome:
    from cosim.cad.findings import grouped
    from cosim.workflows.cad_import import import_cad

    package = import_cad(options.file, options.out, unit=options.unit, **reading(options))
    rows = [(p.name, p.link or "(ignored)", f"{p.mass:.5g}") for p in package.parts]
    texts = [columns([("part", "link", "mass [kg]"), *rows, ("total", "", f"{package.mass:.5g}")])]
    warnings = [str(found) for found in grouped(package.findings) if found.severity == "warning"]
    lists = (("Came", package.came), ("Went", package.went), ("Warnings", warnings))
    texts += [paragraphs(title, items) for title, items in lists if items]
    settings = f"Settings: {package.assembly}\n" if package.assembly else ""
    texts.append(f"Written: {package.urdf}\n{settings}")
    return Outcome("\n".join(texts), package.summary())
