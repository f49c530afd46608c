"""The `cosim` command. Each subcommand is a module with `declare(parser)` and `execute(args)`."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from typing import NoReturn

from cosim.base.errors import InputError, suggest
from cosim.base.json_output import to_json
from cosim.cli.terminal import Outcome, output_withheld, printable

COMMANDS = {
    "list": "show the built-in scenarios, controllers and paths",
    "new": "write a first scenario for a robot's file",
    "run": "run a scenario on one plant",
    "compare": "run a scenario on the engine and its models, and measure the gaps",
    "linearize": "trim, then give the state-space model and its modes",
    "margins": "find how far the closed loop is from instability",
    "equations": "write the equations of motion as LaTeX and NumPy",
    "fit": "find the model parameters that best explain an engine run or a log",
    "verify": "check the exact plant and the engine on problems with known answers",
    "inspect": "show what a CAD export holds, and what is wrong with it",
    "import": "turn a CAD export into a clean URDF package",
    "diff": "show what changed between two CAD exports",
    "study": "sweep, sample, search or optimise over a scenario",
    "view": "show stored results in the browser, alone or compared",
    "render": "make a video, a picture or a figure from a stored result",
    "export": "write a scenario's plant as an FMU",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if message.startswith("unrecognized arguments: -"):
            flag = message.split()[2].partition("=")[0]
            message += f". {suggest(flag, self._option_string_actions)}"
        raise InputError(
            f"{message.rstrip('.')}{'' if message[-1] == '?' else '.'} See {self.prog} --help."
        )


def parser_of(command: str) -> argparse.ArgumentParser:
    about = COMMANDS[command]
    parser = _Parser(
        f"cosim {command}", description=f"{about[0].upper()}{about[1:]}.", allow_abbrev=False
    )
    import_module(f"cosim.cli.{command}").declare(parser)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Return 0 if every check holds, 1 if one does not, and 2 for bad input."""
    if "numpy" not in sys.modules:
        # The matrices are small: BLAS's threads would only spin on the cores that the runs need.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if arguments is None:
        # The libraries load half a million long-lived objects, so collect garbage less often.
        gc.set_threshold(10_000)
        atexit.register(_leave_quickly)
        if isinstance(sys.stdout, io.TextIOWrapper):
            # Help, and what a user's code prints, may hold signs that a legacy code page lacks.
            sys.stdout.reconfigure(errors="backslashreplace")
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        for outcome in _dispatch(command, rest, owns_process=arguments is None):
            sys.stdout.write(printable(outcome.text))
            sys.stdout.flush()
    except InputError as error:
        print(printable(f"cosim: {error}"), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\ncosim: interrupted; earlier results are unchanged.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, closed the pipe. Python would report that again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        # Results have their own message; this is a scratch file, or the output itself.
        where = f"{error.filename}: " if error.filename else ""
        remedy = "Check the space and permissions there, and in the temporary folder (TMPDIR)."
        print(printable(f"cosim: {where}{error.strerror or error}. {remedy}"), file=sys.stderr)
        return 2
    return 0 if outcome.passed else 1


def _leave_quickly() -> None:
    """Skip the garbage collections that Python would run over the libraries' objects at exit."""
    gc.collect()
    gc.freeze()


def _load_for_good(module: str) -> None:
    """Import it with no garbage collection, now or later: what it makes lasts to the end."""
    gc.disable()
    try:
        import_module(module)
        gc.freeze()
    finally:
        gc.enable()


def _dispatch(command: str, arguments: Sequence[str], owns_process: bool) -> Iterable[Outcome]:
    if command in ("-h", "--help"):
        return [Outcome(_overview())]
    if command == "--version":
        from importlib.metadata import version

        return [Outcome(f"cosim {version('pybullet-cosim')}\n")]
    if command not in COMMANDS:
        raise InputError(f"unknown command {command!r}. {suggest(command, COMMANDS)}")
    options = parser_of(command).parse_args(arguments)
    if owns_process and command in ("run", "compare"):
        _load_for_good("cosim.workflows.compare")
    return _execute(command, options)


def _execute(command: str, options: argparse.Namespace) -> Iterator[Outcome]:
    """A command gives one outcome or, if it keeps watching, a series."""
    with output_withheld(options.json):
        given = import_module(f"cosim.cli.{command}").execute(options)
    outcomes = iter([given]) if isinstance(given, Outcome) else given
    while True:
        with output_withheld(options.json):
            outcome = next(outcomes, None)
        if outcome is None:
            return
        yield outcome._replace(text=to_json(outcome.data)) if options.json else outcome


def _overview() -> str:
    lines = [
        "usage: cosim COMMAND [OPTIONS]",
        "",
        "Run one controller against PyBullet and analytic models, and see how far apart they are.",
        "",
        *(f"  {name:<10} {about}" for name, about in COMMANDS.items()),
        "",
        "`cosim COMMAND --help` lists its options.",
        "Exit status: 0 when every check holds, 1 when one does not, 2 for bad input.",
    ]
    return "\n".join(lines) + "\n"
