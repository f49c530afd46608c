"""`cosim view`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from cosim.cli.terminal import Outcome


def declare(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="+", metavar="DIR", help="a result, study or fit; results are compared")
    add("--port", type=int, help="the port on 127.0.0.1; by default, a free one")
    add("--out", metavar="FILE.html", help="write the page as one offline file, and serve nothing")


def execute(options: Namespace) -> Iterator[Outcome]:
    from cosim.workflows.view import invitation, opened, save

    if options.out is not None:
        save(options.folders, Path(options.out), options.port)
        yield Outcome(f"Wrote {options.out}\n", {"file": options.out})
        return
    with opened(options.folders, port=options.port) as viewer:
        yield Outcome(invitation(viewer.url), {"url": viewer.url})
        viewer.serve()
