"""FMUs as other tools write them, on one that enforces the standard's calling sequence."""

import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
from urdfs import ROTOR

import cosim
from cosim.scenario.toml.reader import load_scenario

fmpy = pytest.importorskip("fmpy")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("cc"), reason="needs cc")]
both_versions = pytest.mark.parametrize("version", [2, 3])

KIT = "Simulink 10.3 with FMI Kit 3.1 (grtfmi.tlc, FixedStepDiscrete, 0.01 s)"
SCENARIO = """format = 1
robot = "rotor.urdf"
duration = 0.1
[initial]
turn = 0.2
[actuators.turn]
mode = "torque"
[controller]
use = "law.fmu"
"""


def variable(reference, causality, unit="", kind="Real", shape=(), **more):
    """References are those of strict.c."""
    more |= {"variability": "fixed"} if causality == "parameter" else {}
    return {"valueReference": reference, "causality": causality, **more}, unit, kind, shape


LAW = {
    "turn": variable(0, "input", "rad"),
    "turn_torque": variable(7, "output", "N.m"),
    "Parameters.ki": variable(10, "parameter"),
    "sum": variable(6, "local", "N.m", initial="exact"),
}
MODEL = {
    "turn_torque": variable(3, "input", "N.m"),
    "turn": variable(8, "output", "rad", initial="exact"),
    "turn_rate": variable(9, "output", "rad/s"),
}
KI = {"controller.parameters.Parameters.ki": 30}


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    folder, source = tmp_path_factory.mktemp("strict"), Path(__file__).with_name("strict.c")
    code, built = source.read_text("utf-8"), {}
    for version in (2, 3):
        header = Path(fmpy.__file__).parent / "c-code" / f"fmi{version}Functions.h"
        required = re.findall(r"TYPE\s+(fmi\d\w+);", header.read_text("utf-8"))
        rest = "".join(f"int {f}(void) {{ return 3; }}\n" for f in required if f"{f}(" not in code)
        library = folder / f"{version}.so"
        command = ["cc", "-shared", "-fPIC", f"-DVERSION={version}", "-xc", "-", "-o", library]
        subprocess.run(command, input=code + rest, text=True, check=True)
        built[version] = library.read_bytes()
    return built


class Bench:
    def __init__(self, folder, libraries):
        self.folder, self.libraries, self.path = folder, libraries, folder / "s.toml"
        (folder / "rotor.urdf").write_text(ROTOR, "utf-8")
        self.append("")

    def append(self, text):
        self.path.write_text(SCENARIO + text, "utf-8")

    def pack(self, variables, version=2, name="law", habits="-", tool="", step="", units=""):
        rows = ""
        for key, (attributes, unit, kind, shape) in variables.items():
            about = " ".join(f'{k}="{v}"' for k, v in {"name": key, **attributes}.items())
            unit, tag = f'unit="{unit}"' * bool(unit), kind.replace("Real", "Float64")
            sizes = "".join(f'<Dimension start="{length}"/>' for length in shape)
            rows += (
                f"<ScalarVariable {about}><{kind} {unit}/></ScalarVariable>"
                if version == 2
                else f"<{tag} {about} {unit}>{sizes}</{tag}>"
            )
        token = "guid" if version == 2 else "instantiationToken"
        experiment = f'<DefaultExperiment stepSize="{step}"/>' * bool(step)
        text = f"""<fmiModelDescription fmiVersion="{version}.0" modelName="f" {token}="{habits}"
            generationTool="{tool}">
            <CoSimulation modelIdentifier="f" canHandleVariableCommunicationStepSize="true"/>
            <UnitDefinitions>{units}</UnitDefinitions>{experiment}
            <ModelVariables>{rows}</ModelVariables><ModelStructure/></fmiModelDescription>"""
        platform = fmpy.platform if version == 2 else fmpy.platform_tuple
        path = self.folder / f"{name}.fmu"
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("modelDescription.xml", text)
            member = f"binaries/{platform}/f{fmpy.sharedLibraryExtension}"
            archive.writestr(member, self.libraries[version])
        return str(path)

    def run(self, changes=None, plant="exact"):
        run = cosim.run(self.path, plant=plant, overrides=changes or {}).runs[plant]
        assert run.stop.reason == "finished", run.stop.detail
        return run

    def warnings(self, changes=None):
        return " ".join(load_scenario(self.path, changes or {}).warnings)


@pytest.fixture
def bench(tmp_path, libraries):
    return Bench(tmp_path, libraries)


def assert_pi(run, ki=0.0, offset=0.0, late=0.0):
    """The sum at a sample is over the periods before it, and `late` seconds of its own."""
    angle = run["turn"][:-1]
    integral = run.t[1] * (np.cumsum(angle) - angle) + late * angle
    assert run["turn_torque"][:-1] == pytest.approx(offset - angle - ki * integral, abs=1e-7)


def assert_rotor(run, load=0.0):
    acceleration = np.diff(run["turn_rate"]) / run.t[1]
    assert run["turn"][0] == 0.2
    assert acceleration == pytest.approx((run["turn_torque"][:-1] + load) / 0.5)


@both_versions
def test_constant_inputs_outlast_initialisation(bench, version):
    bench.pack(LAW | {"feed": variable(2, "input", "N.m")}, version)
    model = bench.pack(MODEL | {"load": variable(4, "input", "N.m")}, version, "model")
    changes = {"published.use": model, "published.parameters.load": -1.5}
    run = bench.run(changes | {"controller.parameters.feed": 2.5}, "published")
    assert_pi(run, offset=2.5)
    assert_rotor(run, load=-1.5)


@both_versions
@pytest.mark.parametrize("habits", ["f", "fs"])
def test_a_kit_controller_takes_one_step_for_each_sample(bench, version, habits):
    bench.pack(LAW, version, habits=habits, tool=KIT, step=0.01)
    with pytest.raises(cosim.InputError, match=r"steps by 0\.01 s.*controller\.rate to 100 Hz"):
        bench.run()
    assert_pi(bench.run(KI | {"controller.rate": 100}), ki=30)


@both_versions
@pytest.mark.parametrize("declared", [{"tool": KIT}, {}])
def test_a_fixed_step_is_repeated_through_a_longer_period(bench, version, declared):
    options = {"habits": "f", "step": 0.01, **declared}
    bench.pack(LAW, version, **options)
    changes = KI | {"controller.rate": 50}
    changes["published.use"] = bench.pack(MODEL, version, "model", **options)
    if not declared:
        said = bench.warnings(changes)
        for table in ("controller", "published"):
            assert f'0.5 times its speed: set {table}.step = "0.01 s"' in said
            changes[f"{table}.step"] = "0.01 s"
    assert "speed" not in bench.warnings(changes)
    run = bench.run(changes, "published")
    assert_pi(run, ki=30, late=0.01)
    assert_rotor(run)


@pytest.mark.parametrize("tool", ["", KIT.replace("FixedStepDiscrete", "ode4")])
def test_a_step_that_may_truly_vary_is_flagged_and_kept(bench, tool):
    bench.pack(LAW, step=0.01, tool=tool)
    assert '2 times its speed: set controller.rate = "100 Hz"' in bench.warnings()
    assert "speed" not in bench.warnings({"controller.step": "5 ms"})
    assert_pi(bench.run(KI), ki=30)
    with pytest.raises(cosim.InputError, match=r"controller\.step: .*no whole multiple"):
        bench.run({"controller.step": "3 ms"})


def test_a_step_is_not_handed_on_to_another_fmu(bench):
    bench.append('step = "3 ms"\n')
    assert "step: dropped" in bench.warnings({"controller.use": bench.pack(LAW, name="other")})


@pytest.mark.parametrize("habits", ["f", "fs"])
def test_a_model_that_steps_as_it_starts_is_said_to_be_late(bench, habits):
    bench.pack(LAW)
    model = bench.pack(MODEL, 2, "model", habits, KIT, 0.01)
    said = bench.warnings({"published.use": model, "controller.rate": 100})
    assert ("answers each command 0.01 s late" in said) == (habits == "fs")


@both_versions
def test_outputs_computed_on_reading_answer_the_newest_inputs(bench, version):
    bench.pack(LAW, version, habits="r")
    changes = KI | {"controller.read": "before_step"}
    assert_pi(bench.run(changes), ki=30)
    assert "late" not in bench.warnings(changes)


@both_versions
def test_outputs_computed_in_the_step_can_be_read_before_it(bench, version):
    bench.pack(LAW, version)
    run = bench.run({"controller.read": "before_step"})
    assert run["turn_torque"][:-1] == pytest.approx([0, *-run["turn"][:-2]])


def test_a_step_that_cannot_be_split_delays_the_direct_part_and_says_so(bench):
    bench.pack(LAW, habits="fr", step=0.01)
    changes = KI | {"controller.read": "before_step", "controller.rate": 100}
    assert "comes one period late" in bench.warnings(changes)
    run = bench.run(changes)
    angle = run["turn"][:-2]
    assert run["turn_torque"][1:-1] == pytest.approx(-angle - 0.3 * np.cumsum(angle))


@both_versions
def test_states_start_where_they_are_told(bench, version):
    bench.pack(LAW, version)
    hidden = MODEL | {
        "turn": variable(8, "output", "rad"),
        "x": variable(8, "local", "deg", initial="exact"),
    }
    changes = {"controller.parameters.sum": "700 mNm", "published.parameters.x": 0.2}
    changes["published.use"] = bench.pack(hidden, version, "model")
    run = bench.run(changes, "published")
    assert_pi(run, offset=0.7)
    assert_rotor(run)
    with pytest.raises(cosim.InputError, match="cannot be set, since the FMU calculates it"):
        bench.run({"controller.parameters.turn_torque": 1})


def test_a_typed_start_is_checked_against_the_scenarios(bench):
    bench.pack(LAW)
    changes = {"published.use": bench.pack(MODEL, name="model"), "published.parameters.turn": 0.3}
    with pytest.raises(cosim.InputError, match=r"turn is 0\.3 rad, not 0\.2"):
        bench.run(changes)


@both_versions
def test_a_string_input_is_given_or_left_out(bench, version):
    bench.pack(LAW | {"mode": variable(5, "input", kind="String")}, version)
    assert_pi(bench.run())
    assert_pi(bench.run({"controller.parameters.mode": "süd"}), offset=4)  # its bytes
    with pytest.raises(cosim.InputError, match="expected text in quotes"):
        bench.run({"controller.parameters.mode": 3})


ARRAYS = {
    "y": variable(100, "input", shape=[2]),
    "turn_torque": variable(7, "output", "N.m", shape=[1]),
    "K": variable(211, "parameter", shape=[2, 2], start="-1 0 0 0"),
}
MAPPED = {"controller.signals": {"turn": "y[1]", "turn_rate": "y[2]"}}


def test_arrays_are_wired_by_element_and_set_by_row(bench):
    bench.pack(ARRAYS, 3)
    model = {
        "u": variable(103, "input", "N.m", shape=[2]),
        "x": variable(108, "output", shape=[2]),
        "x_start": variable(115, "parameter", shape=[2], start="9"),
    }
    changes = MAPPED | {
        "controller.parameters.K": [[-2, -3], [0.01, 0.002]],
        "published.use": bench.pack(model, 3, "model"),
        "published.signals": {"turn_torque": "u[2]", "turn": "x[1]", "turn_rate": "x[2]"},
        'published.parameters."u[1]"': 0.4,
    }
    run = bench.run(changes, "published")
    law = 0.3 - 2 * run["turn"] - 3 * run["turn_rate"]
    assert run["turn_torque"][:-1] == pytest.approx(law[:-1])
    assert_rotor(run, load=0.4)
    assert_pi(bench.run(MAPPED | {'controller.parameters."K[2,1]"': 0.05}), offset=0.5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"controller.parameters.K": [1, 2, 3, 4]}, "expected 2 lists of 2 values"),
        ({"controller.parameters.K": [[1, 2], [3, "x"]]}, r"parameters\.K: 'x' is not a number"),
        ({"controller.parameters.y": [1, 2]}, r"input 'y\[1\]' is given twice"),
        ({"controller.signals": {"turn": "y[0]"}}, r"no input 'y\[0\]'.*are: y\[1\], y\[2\]"),
    ],
)
def test_a_misused_array_is_refused(bench, changes, message):
    bench.pack(ARRAYS, 3)
    with pytest.raises(cosim.InputError, match=message):
        bench.run(MAPPED | changes)


@pytest.mark.parametrize("key", ["Parameters.ki", '"Parameters.ki"'])
def test_a_dotted_name_needs_no_quotes(bench, key):
    bench.pack(LAW)
    bench.append(f"[controller.parameters]\n{key} = 7\n")
    assert_pi(bench.run(), ki=7)
    for spelling in ("Parameters.ki", '"Parameters.ki"'):
        assert_pi(bench.run({f"controller.parameters.{spelling}": 9}), ki=9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Parameters.kii = 1", r"line 11, .*Did you mean 'Parameters\.ki'"),
        ('Parameters.ki = 1\n"Parameters.ki" = 2', "Parameters.ki is given twice"),
    ],
)
def test_a_wrong_dotted_name_is_refused(bench, text, message):
    bench.pack(LAW)
    bench.append(f"[controller.parameters]\n{text}\n")
    with pytest.raises(cosim.InputError, match=message):
        bench.run()


@pytest.mark.parametrize(
    ("name", "reference", "causality", "unit", "message"),
    [
        ("turn", 0, "input", "deg", r"defines deg as 1 in SI units, not as 0\.01745"),
        ("sum", 6, "parameter", "deg", "defines deg as 1 in SI units"),
        ("turn", 0, "input", "notch", r"in notch \(going by its definition\), not in a unit like"),
        ("turn", 0, "input", "click", r"in click \(which it does not define\)"),
    ],
)
def test_a_wrong_definition_of_a_unit_is_named(bench, name, reference, causality, unit, message):
    units = '<Unit name="deg"><BaseUnit rad="1"/></Unit><Unit name="notch"><BaseUnit m="1"/></Unit>'
    bench.pack(LAW | {name: variable(reference, causality, unit)}, units=units)
    with pytest.raises(cosim.InputError, match=message):
        bench.run({"controller.parameters.sum": "1 rad"} if name == "sum" else {})
