import json
import struct
import sys

import h5py
import numpy as np
import pytest
from made_logs import KNEE, TORQUE, T, assert_whole, read, read_text
from scipy.io import savemat

from cosim.base.errors import InputError

SIGNALS = {"t": T, "knee": KNEE, "torque": TORQUE}
RECORDS = [dict(zip(SIGNALS, row, strict=True)) for row in zip(T, KNEE, TORQUE, strict=True)]
MATRIX = np.array([T, KNEE, TORQUE])
IN_Y = '[log.columns]\nt = "Y(1)"\nknee = "Y(2)"\ntorque = "Y(3)"'
EPOCH = 1766661234120000123  # [ns]


def cells(*items):
    found = np.empty(len(items), object)
    for index, item in enumerate(items):
        found[index] = item
    return found


def save_7_3(path, variables):
    """As MATLAB lays it out: transposed, with cells as references into a hidden group."""

    def put(group, name, value):
        if isinstance(value, dict):
            node, kind = group.create_group(name), "struct"
            for key, item in value.items():
                put(node, key, item)
        elif np.asarray(value).dtype == object:
            hidden = file.require_group("#refs#")
            refs = [put(hidden, f"{name}{k}", item).ref for k, item in enumerate(value)]
            node, kind = group.create_dataset(name, data=[refs], dtype=h5py.ref_dtype), "cell"
        else:
            node, kind = group.create_dataset(name, data=np.atleast_2d(value).T), "double"
        node.attrs["MATLAB_class"] = np.bytes_(kind)
        return node

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(file, name, value)


@pytest.mark.parametrize("save", [savemat, save_7_3])
@pytest.mark.parametrize(
    ("variables", "toml"),
    [
        (SIGNALS, ""),
        ({"run": {"data": SIGNALS}}, ""),
        ({"Y": MATRIX}, IN_Y),
        ({"Y": MATRIX.T}, IN_Y),
        ({"Y": cells(MATRIX[:, :40], MATRIX[:, 40:])}, IN_Y),
        ({"Y": cells(2 * MATRIX, MATRIX)}, IN_Y.replace("Y", "Y{2}")),
        ({"a": {"t": T, "knee": KNEE}, "b": {"time": T, "torque": TORQUE}}, ""),
    ],
)
def test_mat(tmp_path, save, variables, toml):
    save(tmp_path / "log.mat", variables | {"mass": 0.5})
    (log,) = read(tmp_path / "log.mat", f'{toml}\n[log.settings]\nm.column = "mass"')
    assert_whole(log)
    assert log.settings == {"m": 0.5}


def test_a_mat_struct_is_not_given_the_room_that_a_damaged_shape_asks(tmp_path, monkeypatch):
    savemat(path := tmp_path / "log.mat", {"run": SIGNALS})
    raw = bytearray(path.read_bytes())
    assert struct.unpack_from("<II", raw, 160) == (1, 1)
    struct.pack_into("<I", raw, 160, 2**28)
    path.write_bytes(raw)
    monkeypatch.setattr("scipy.io.loadmat", lambda _: pytest.fail("SciPy would fill gigabytes"))
    with pytest.raises(InputError, match="damaged"):
        read(path)


def test_mat_records_and_separate_runs(tmp_path):
    savemat(path := tmp_path / "log.mat", {"r": np.rec.fromarrays(MATRIX, names=list(SIGNALS))})
    assert_whole(*read(path))
    savemat(path, {"Y": cells(MATRIX, MATRIX[:, 20:])}, do_compression=True)
    first, second = read(path, IN_Y)
    assert_whole(first)
    assert_whole(second, slice(20, None))
    assert second.source.endswith("(piece 2)")


def test_mat_channels_at_their_own_rates(tmp_path):
    savemat(path := tmp_path / "log.mat", SIGNALS | {"knee": KNEE[::4], "slow": T[::4]})
    with pytest.raises(InputError, match="knee has 25 values for 100 times"):
        read(path)
    (log,) = read(path, 'log.columns.knee = { column = "knee", time = "slow" }')
    assert log.measured["knee"].t == pytest.approx(T[::4])
    assert log.inputs["torque"].t == pytest.approx(T)


@pytest.mark.parametrize(("place", "byte"), [(176, 99), (176, 14), (145, 8)])
def test_a_damaged_mat_is_refused(tmp_path, place, byte):
    savemat(path := tmp_path / "log.mat", SIGNALS)
    raw = bytearray(path.read_bytes())
    raw[place] = byte  # the type of the first array's data, or its flag for complex numbers
    path.write_bytes(raw)
    with pytest.raises(InputError, match="damaged"):
        read(path)


def test_mat_bombs_are_refused(tmp_path, monkeypatch):
    with h5py.File(path := tmp_path / "log.mat", "w", userblock_size=512) as file:
        file.create_dataset("t", (10**6, 10**6), float, chunks=(10, 10))
    with pytest.raises(InputError, match="over the limit"):
        read(path)
    monkeypatch.setattr("cosim.logs.mat_check.MOST_BYTES", 10**5)
    savemat(path, {"t": np.zeros(10**5)}, do_compression=True)
    with pytest.raises(InputError, match="over the limit"):
        read(path)


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS),
        json.dumps({"kp": 2, "entries": RECORDS}, indent=1),
        json.dumps({name: values.tolist() for name, values in SIGNALS.items()}),
        json.dumps(
            [
                {"time": r["t"], "leg": {"knee": r["knee"], "torque": str(r["torque"])}}
                for r in RECORDS
            ]
        ),
        json.dumps([r | {"t": EPOCH + k * 10**7} for k, r in enumerate(RECORDS)]),
        json.dumps([r | {"t": f"2025-01-01T00:00:00.{k:02d}Z"} for k, r in enumerate(RECORDS)]),
        json.dumps([{"t": r["t"], k: r[k]} for r in RECORDS for k in ("torque", "knee")]),
        "\n".join(map(json.dumps, RECORDS)) + '\n\n{"t": 1.0, "kn',
    ],
    ids=range(8),
)
def test_json(tmp_path, text):
    assert_whole(read_text(tmp_path, text, name="log.json"))


def test_json_flags_arrays_and_scalars(tmp_path):
    entries = [{"t": 0, "q": [5, 1], "on": True}, {"t": 1, "q": [5, None], "on": False}]
    text = json.dumps({"kp": 200, "arm": {"length": 0.1}, "motor": "a.py:B", "entries": entries})
    toml = """
        log.columns = { knee = "q[1]", torque = "on" }
        [log.settings]
        actuators.knee.kp = { column = "kp", scale = 0.5 }
        "links.leg.at" = [0, 0, { column = "arm.length", scale = -1, unit = "m" }]
    """
    log = read_text(tmp_path, text, toml, "log.json")
    assert log.inputs["torque"].values.tolist() == [1, 0]
    assert log.measured["knee"].values.tolist() == [1]
    assert log.settings == {"actuators.knee.kp": 100, "links.leg.at": [0, 0, "-0.1 m"]}
    with pytest.raises(InputError, match="'motor' is not a usable number"):
        read_text(tmp_path, text, toml + 'robot.column = "motor"', "log.json")


def ulog():
    def message(kind, body):
        return struct.pack("<HB", len(body), ord(kind)) + body

    parts = [b"ULog\x01\x12\x35\x01" + struct.pack("<Q", 0)]
    parts += [message("F", name + b":uint64_t timestamp;double[2] x;") for name in (b"leg", b"out")]
    parts += [message("P", b"\x0afloat MASS" + struct.pack("<f", 0.5))]
    parts += [message("A", b"\0\0\0leg"), message("A", b"\1\1\0out")]
    for k in range(100):
        stamp = 1_500_000_000 + k * 10**4  # [µs] since boot, which looks like a date in seconds
        parts += [message("D", struct.pack("<HQdd", 0, stamp, 0, KNEE[k]))]
        parts += [message("D", struct.pack("<HQdd", 1, stamp, TORQUE[k], 0))]
    return b"".join(parts)


def test_ulog(tmp_path, monkeypatch):
    (path := tmp_path / "log.ulg").write_bytes(ulog())
    toml = (
        'log.columns = { knee = "leg.x[1]", torque = "out_1.x[0]" }\nlog.settings.m.column = "MASS"'
    )
    (log,) = read(path, toml)
    assert_whole(log)
    assert log.settings == {"m": 0.5}
    monkeypatch.setitem(sys.modules, "pyulog", None)
    with pytest.raises(InputError, match=r'pip install "pybullet-cosim\[logs\]"'):
        read(path, toml)


def test_a_damaged_ulog_ends(tmp_path):
    raw = bytearray(ulog())
    raw[54], raw[101], raw[179] = 20, 77, 133
    (path := tmp_path / "log.ulg").write_bytes(raw)
    with pytest.raises(InputError, match="damaged"):
        read(path)


def write_bag(path, kind):
    from rosbags import rosbag1, rosbag2, typesys

    is_old = kind == "bag"
    store = typesys.get_typestore(typesys.Stores["ROS1_NOETIC" if is_old else "LATEST"])
    joints, number = "sensor_msgs/msg/JointState", "std_msgs/msg/Float64"
    if is_old:
        writer, pack = rosbag1.Writer(path), store.serialize_ros1
    else:
        plugin = rosbag2.StoragePlugin[kind.upper()]
        writer, pack = rosbag2.Writer(path, version=9, storage_plugin=plugin), store.serialize_cdr
    with writer:
        state = writer.add_connection("/joint_states", joints, typestore=store)
        command = writer.add_connection("/command", number, typestore=store)
        for k in range(100):
            time, order = EPOCH + k * 10**7, slice(None, None, (-1) ** k)
            stamp = store.types["builtin_interfaces/msg/Time"](*divmod(time, 10**9))
            header = store.types["std_msgs/msg/Header"](*[k] * is_old, stamp, "")
            names, angles = ["hip", "knee"][order], np.array([7, KNEE[k]][order])
            message = store.types[joints](header, names, angles, np.empty(0), np.empty(0))
            writer.write(command, time, pack(store.types[number](TORQUE[k]), number))
            writer.write(state, time + 10**6 * (k % 5), pack(message, joints))


@pytest.mark.parametrize("kind", ["bag", "sqlite3", "mcap"])
@pytest.mark.slow
def test_bags(tmp_path, kind):
    write_bag(path := tmp_path / f"run.{kind}".removesuffix(".mcap"), kind)
    with pytest.raises(InputError, match=r'knee = "/joint_states.position\[knee\]"'):
        read(path)
    toml = 'log.columns = { knee = "/joint_states.position[knee]", torque = "/command.data" }'
    for each in [path, *path.glob("*.db3"), *path.glob("*.mcap")]:
        assert_whole(*read(each, toml))
