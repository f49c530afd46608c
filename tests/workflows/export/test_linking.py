"""Exported sources, as hosts compile them."""

import ctypes
import shutil
import subprocess
import sys
from pathlib import Path

import fmpy
import pytest

from cosim.scenario.toml.reader import load_scenario
from cosim.workflows.export.native import export_native

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("cc"), reason="needs cc")]

PENDULUM = """<robot name="{name}"><link name="base"/>
<link name="bob"><inertial><origin xyz="0 0 -{length}"/><mass value="1"/>
<inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="swing" type="continuous"><parent link="base"/><child link="bob"/><axis xyz="0 1 0"/>
</joint></robot>"""
RUN = """
fmi2InstantiateTYPE {0}fmi2Instantiate;
fmi2DoStepTYPE {0}fmi2DoStep;
fmi2GetRealTYPE {0}fmi2GetReal;
static void {0}run(void) {{
    double angle;
    fmi2Component c = {0}fmi2Instantiate("a", fmi2CoSimulation, "{1}", "", 0, 0, 0);
    {0}fmi2DoStep(c, 0, 0.2, 1);
    {0}fmi2GetReal(c, (unsigned[]){{{2}}}, 1, &angle);
    printf("%.17g\\n", angle);
}}
"""


class Pendulum:
    def __init__(self, folder, name, length):
        (folder / "p.urdf").write_text(PENDULUM.format(name=name, length=length), "utf-8")
        text = 'format = 1\nrobot = "p.urdf"\nduration = 0.2\n[initial]\nswing = 0.3\n'
        (folder / "s.toml").write_text(text, "utf-8")
        self.path = folder / f"{name}.fmu"
        export_native(load_scenario(folder / "s.toml", {}), "exact", self.path)
        self.source = Path(fmpy.extract(self.path, folder / name)) / "sources/fmu.c"
        about = fmpy.read_model_description(self.path)
        self.guid, self.prefix = about.guid, f"{about.coSimulation.modelIdentifier}_"
        self.reference = next(v.valueReference for v in about.modelVariables if v.name == "swing")
        self.angle = fmpy.simulate_fmu(str(self.path))["swing"][-1]


@pytest.fixture(scope="module")
def pendulums(tmp_path_factory):
    folder = tmp_path_factory.mktemp("linking")
    return [Pendulum(folder, "short", 0.2), Pendulum(folder, "long", 0.9)]


def compile_c(*arguments):
    subprocess.run(["cc", "-std=c99", "-Werror", *arguments, "-lm"], check=True)


@pytest.mark.parametrize(("flags", "renames"), [([], False), (["-fPIC"], False), ([], True)])
def test_two_models_link_into_one_program(pendulums, tmp_path, flags, renames):
    host, calls, objects = '#include <stdio.h>\n#include "fmi2FunctionTypes.h"\n', "", []
    for index, pendulum in enumerate(pendulums):
        prefix = f"own{index}_" if renames else pendulum.prefix
        objects.append(tmp_path / f"{index}.o")
        renaming = [f"-DFMI2_FUNCTION_PREFIX={prefix}"] * renames
        compile_c("-c", *flags, *renaming, pendulum.source, "-o", objects[-1])
        host += RUN.format(prefix, pendulum.guid, pendulum.reference)
        calls += f"{prefix}run();"
    (tmp_path / "host.c").write_text(f"{host}int main(void) {{ {calls} }}\n", "utf-8")
    headers = Path(fmpy.__file__).parent / "c-code"
    compile_c(f"-I{headers}", tmp_path / "host.c", *objects, "-o", tmp_path / "host")
    printed = subprocess.run([tmp_path / "host"], capture_output=True, check=True).stdout
    short, long = map(float, printed.split())
    assert [short, long] == pytest.approx([p.angle for p in pendulums], abs=1e-8)
    assert short < long - 0.1


@pytest.mark.parametrize("flags", [["-DFMI2_OVERRIDE_FUNCTION_PREFIX"], []])
def test_a_library_built_from_the_sources_has_the_plain_names(pendulums, tmp_path, flags):
    if not flags and sys.platform != "linux":
        pytest.skip("weak aliases need ELF")
    compile_c("-shared", "-fPIC", *flags, pendulums[0].source, "-o", tmp_path / "f.so")
    version = ctypes.CDLL(str(tmp_path / "f.so")).fmi2GetVersion
    version.restype = ctypes.c_char_p
    assert version() == b"2.0"
