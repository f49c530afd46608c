"""`cosim render`."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace

import cosim
from cosim.cli.terminal import Outcome, ProgressLine


def declare(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", help="a result of `cosim run` or `cosim compare`")
    add(
        "--out",
        required=True,
        metavar="FILE",
        help="the file to write: .mp4, .gif, .png, .pdf or .svg",
    )
    add("--signal", action="append", metavar="NAME", help="plot this signal; may be repeated")
    add = parser.add_argument_group("MP4, GIF and PNG").add_argument
    add("--size", type=_size, metavar="WxH", help="the size in pixels, such as 1280x720")
    add("--zoom", type=float, help="2 halves the camera's distance; 0.5 doubles it")
    add("--follow", metavar="ROBOT", help="keep the camera on this robot of a team")
    add("--forces", action="store_true", help="draw all the forces that the result holds")
    kinds = "contact, thrust, loads or clearance"
    add("--force", action="append", metavar="KIND", help=f"draw only {kinds}; may be repeated")
    add("--plots", action="store_true", help="add a strip of plots under the scene")
    add("--time", type=float, metavar="S", help="the moment that a PNG shows (default: halfway)")
    add("--start", type=float, metavar="S", help="where in the run a video begins")
    add("--end", type=float, metavar="S", help="where in the run a video ends")
    add("--speed", type=float, help="the multiple of real time; 0.25 is slow motion")
    add("--fps", type=float, help="frames a second (default: 30 for MP4, 20 for GIF)")
    add("--jobs", type=int, metavar="N", help="how many draw at once (default: one a core)")
    add = parser.add_argument_group("A figure in PDF, SVG or PNG").add_argument
    add("--figure", metavar="KIND", help="the figure: signals (the default), path, gaps or inputs")
    add("--columns", type=int, choices=(1, 2), help="a figure's width in IEEE columns (default: 1)")


def execute(options: Namespace) -> Outcome:
    path = cosim.render(
        options.folder,
        options.out,
        size=options.size,
        fps=options.fps,
        speed=options.speed,
        start=options.start,
        end=options.end,
        time=options.time,
        zoom=options.zoom,
        follow=options.follow,
        forces=options.force or options.forces,
        plots=options.plots,
        signals=options.signal,
        figure=options.figure,
        columns=options.columns,
        jobs=options.jobs,
        progress=ProgressLine(),
    )
    size = path.stat().st_size
    return Outcome(f"Wrote {path} ({size / 1000:.0f} kB).\n", {"file": str(path), "bytes": size})


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*(\d+)\s*[xX×,]\s*(\d+)\s*", text)):
        raise ArgumentTypeError(f"{text!r} is not a width and a height, such as 1280x720")
    return int(match[1]), int(match[2])
