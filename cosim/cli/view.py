"""`cosim view`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from cosim.cli.terminal import Outcome


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", metavar="DIR", help="a folder that a run wrote")
    parser.add_argument("--port", type=int, help="on 127.0.0.1; by default, a free one")


def execute(options: Namespace) -> Iterator[Outcome]:
    from cosim.workflows.view import invitation, opened

    with opened(options.folders, port=options.port) as player:
        yield Outcome(invitation(player.url), {"url": player.url})
        player.serve()
