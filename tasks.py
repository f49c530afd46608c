"""Install cosim at the locked versions, and run or test it. Needs only Python 3.11 to 3.13.

usage: python tasks.py TASK [ARGUMENTS FOR THE TASK'S PROGRAM]

  run        install what a comparison needs, then: cosim compare gyrobot/circle
  test       install everything, then run the quick tests
  test-slow  install everything, then run the slow tests
  install    install everything: cosim, its extras and the development tools
  libraries  install everything but cosim itself, which is enough to lint

They install into .venv, or into the active conda environment if conda put PyBullet there.
"""

# An old Python must get as far as the message about its version.
from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTEST = ["pytest", "-n", "2", "--dist", "worksteal", "-m"]
PROGRAMS = {
    "run": ["cosim", "compare", "gyrobot/circle"],
    "test": [*PYTEST, "not slow"],
    "test-slow": [*PYTEST, "slow"],
    "install": [],
    "libraries": [],
}
NO_COMPILER = """\
PyBullet has no wheel for this Python and system, and compiling it needs a C++ compiler and
Python's headers, which were not found. conda-forge has it ready built:

    conda env create --file environment.yml
    conda activate cosim

Then run this command again. See docs/install.md."""


class Environment:
    """Where cosim is installed, and which steps of that are done."""

    def __init__(self) -> None:
        self.is_conda = from_conda("pybullet")
        self.folder = Path(sys.prefix) if self.is_conda else ROOT / ".venv"
        inside = "Scripts/python.exe" if sys.platform == "win32" else "bin/python"
        self.python = Path(sys.executable) if self.is_conda else self.folder / inside
        lines = (ROOT / "requirements.lock").read_text("utf-8").splitlines()
        # pip must not replace what conda built together.
        kept = [f"{name}==" for name in ("pybullet", "numpy") if self.is_conda and from_conda(name)]
        self.pins = [line for line in lines if not line.startswith(tuple(kept))]

    def install(self, task: str) -> None:
        pins = "\n".join(self.pins)
        project = f"{pins}{ROOT}{(ROOT / 'pyproject.toml').read_text('utf-8')}"
        needs_libraries = task != "run" and not self._is_done("libraries", pins)
        needs_cosim = task != "libraries" and not self._is_done("cosim", project)
        if not (needs_libraries or needs_cosim):
            return
        print(f"Installing into {self.folder}. The first time takes a minute or two.", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            lock = Path(scratch, "requirements.txt")
            lock.write_text(pins, "utf-8")
            if not self.is_conda:
                self._create()
                self._install_pybullet(lock)
            if needs_libraries:
                self._pip("--no-deps", "--requirement", lock)
                self._mark("libraries", pins)
            if needs_cosim:
                # As constraints, the pins apply to what cosim needs and install nothing else.
                self._pip("--constraint", lock, "setuptools")
                needed = ["--constraint", lock] if task == "run" else ["--no-deps"]
                self._pip(*needed, "--no-build-isolation", "--editable", ROOT)
                self._mark("cosim", project)

    def _create(self) -> None:
        if not succeeds([self.python, "-c", "import pip"]):
            check([sys.executable, "-m", "venv", self.folder], "See docs/install.md.")

    def _install_pybullet(self, lock: Path) -> None:
        """First, so that a missing compiler is reported before anything large is fetched."""
        wheel = self._pip_command("--constraint", lock, "--only-binary", "pybullet", "pybullet")
        tried = subprocess.run(wheel, capture_output=True, text=True, errors="replace")
        if tried.returncode == 0:
            return
        if "Retrying" in tried.stderr:
            sys.exit(f"{tried.stderr}\npip cannot reach its index. Check the network or the proxy.")
        if not can_compile():
            sys.exit(NO_COMPILER)
        print("PyBullet has no wheel for this Python: compiling it takes some minutes.", flush=True)
        # It returns pictures as arrays only if it finds NumPy while it is compiled.
        self._pip("--constraint", lock, "numpy", "setuptools")
        self._pip("--constraint", lock, "--use-pep517", "--no-build-isolation", "pybullet")

    def _pip_command(self, *arguments: str | Path) -> list[str | Path]:
        # Python compiles the few modules that are used when it first imports them.
        options = ["--disable-pip-version-check", "--quiet", "--no-compile"]
        return [self.python, "-m", "pip", "install", *options, *arguments]

    def _pip(self, *arguments: str | Path) -> None:
        check(self._pip_command(*arguments), "Run this again once that is put right.")

    def _stamp(self, step: str, inputs: str) -> tuple[Path, bytes]:
        return self.folder / f".installed-{step}", hashlib.sha256(inputs.encode()).digest()

    def _is_done(self, step: str, inputs: str) -> bool:
        file, digest = self._stamp(step, inputs)
        return self.python.exists() and file.is_file() and file.read_bytes() == digest

    def _mark(self, step: str, inputs: str) -> None:
        file, digest = self._stamp(step, inputs)
        file.write_bytes(digest)


def from_conda(package: str) -> bool:
    return any(Path(sys.prefix, "conda-meta").glob(f"{package}-[0-9]*.json"))


def can_compile() -> bool:
    if sys.platform == "win32":
        programs = os.environ.get("PROGRAMFILES(X86)", "")
        finder = Path(programs, "Microsoft Visual Studio", "Installer", "vswhere.exe")
        tools = ["-products", "*", "-requires", "Microsoft.VisualStudio.Component.VC.Tools.x86.x64"]
        query = [str(finder), *tools, "-property", "installationPath"]
        return finder.is_file() and bool(subprocess.run(query, capture_output=True).stdout.strip())
    if sys.platform == "darwin" and not succeeds(["xcode-select", "--print-path"]):
        return False  # its c++ is then only an offer to install one
    compiler = (os.environ.get("CXX") or sysconfig.get_config_var("CXX") or "c++").split()[0]
    return bool(shutil.which(compiler)) and Path(sysconfig.get_path("include"), "Python.h").exists()


def succeeds(command: list[str | Path]) -> bool:
    try:
        return subprocess.run(command, capture_output=True).returncode == 0
    except OSError:
        return False


def check(command: list[str | Path], remedy: str) -> None:
    if subprocess.run(command).returncode:
        sys.exit(f"The installation stopped for the reason above. {remedy}")


def main(arguments: list[str]) -> int:
    task, *rest = arguments or ["--help"]
    if task not in PROGRAMS:
        print(__doc__)
        return 0 if task in ("-h", "--help") else 2
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"cosim needs Python 3.11 to 3.13, and this is {sys.version.split()[0]}.")
    environment = Environment()
    environment.install(task)
    if not PROGRAMS[task]:
        return 0
    with subprocess.Popen([environment.python, "-m", *PROGRAMS[task], *rest], cwd=ROOT) as program:
        while True:
            try:
                return program.wait()
            except KeyboardInterrupt:
                continue  # the program got it too, and is cleaning up


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
