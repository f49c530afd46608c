import html
import json
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest

import cosim
from cosim.cli import main
from cosim.workflows.view import opened

FORMATS = Path(__file__).parents[1] / "formats"
WITHOUT_ENGINE = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.modules["pybullet"] = None
from cosim.cli import main
sys.exit(main())
"""


@pytest.fixture
def folder():
    return FORMATS / "result-1"


def fetched(url, **headers):
    with build_opener(ProxyHandler({})).open(Request(url, headers=headers)) as reply:
        return reply.read().decode()


@pytest.mark.slow
def test_the_command_serves_without_the_engine_until_interrupted(folder):
    command = [sys.executable, "-c", WITHOUT_ENGINE, "view", str(folder), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as viewer:
        try:
            printed = ""
            while "}" not in printed and (line := viewer.stdout.readline()):
                printed += line
            url = json.loads(printed)["url"]
            assert url.startswith("http://127.0.0.1:")
            assert html.escape(cosim.load(folder).verdict) in fetched(url)
            viewer.send_signal(signal.SIGINT)
            assert viewer.wait(60) == 0
        finally:
            viewer.kill()


def test_a_busy_port_or_a_wrong_folder_gets_one_line(folder, tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert main(["view", str(folder), "--port", str(port)]) == 2
    assert main(["view", str(folder), str(tmp_path)]) == 2
    busy, wrong = capsys.readouterr().err.splitlines()
    assert f"port {port} is in use" in busy
    assert f"{tmp_path} is not a result folder" in wrong


def test_the_releases_results_open_together_and_other_robots_are_kept_apart():
    folders = [FORMATS / name for name in ("result-1", "result-1-rolling", "result-2-team")]
    with opened(folders) as viewer:
        assert "so none is compared" in fetched(viewer.url)
        for number, each in enumerate(folders, start=1):
            page = fetched(f"{viewer.url}/{number}")
            assert html.escape(cosim.load(each).verdict) in page
            assert 'class="wb-data"' in page
        with pytest.raises(HTTPError, match="404"):
            fetched(f"{viewer.url}/4")
        with pytest.raises(HTTPError, match="403"):
            fetched(viewer.url, Host="another.example")
        assert fetched(viewer.url, Host="localhost:9000")  # as through a forwarded port


def test_the_saved_comparison_is_the_served_one_without_its_links(folder, tmp_path, capsys):
    pair, out = [folder, shutil.copytree(folder, tmp_path / "<b>copy")], tmp_path / "sent.html"
    assert main(["view", *map(str, pair), "--out", str(out)]) == 0
    with opened(pair) as viewer:
        assert fetched(f"{viewer.url}/0.html") == (page := out.read_text(encoding="utf-8"))
    assert "B equals A in every signal to 0.2 s" in page
    assert "Whether their code differs is not known" in page
    assert "<nav" not in page
    assert "<b>copy" not in page
    for wrong in (tmp_path / "sent.pdf", pair[1] / "report.html"):
        assert main(["view", *map(str, pair), "--out", str(wrong)]) == 2
    assert (pair[1] / "report.html").read_bytes() == (folder / "report.html").read_bytes()


@pytest.mark.slow
def test_a_studys_and_a_margins_folder_show_their_own_pages(tmp_path):
    plan = {"scenario": "qball2/hover", "plant": "exact", "set": {"duration": 0.1}}
    plan["variables"] = {"load": {"keys": "parameters.payload_mass", "values": [0.0, 0.1]}}
    study = cosim.study(plan, out=tmp_path / "sweep", jobs=1).folder
    (margins := tmp_path / "margins").mkdir()
    (margins / "margins.json").write_text('{"loops": {}}')
    (margins / "report.html").write_text("<body>A gain margin of 6 dB</body>")
    with opened([study, margins]) as viewer:
        for route, each in (("/", study), ("/1", margins)):
            stored = (each / "report.html").read_text(encoding="utf-8")
            assert stored.partition("<body>")[2] in fetched(viewer.url + route)
    with pytest.raises(cosim.InputError, match=r"is a study, .* Open report\.html"):
        cosim.load(study)


def test_what_is_no_result_is_named_and_never_called_damaged(folder, tmp_path, capsys):
    results = tmp_path / "results"
    shutil.copytree(folder, results / "june" / "first")
    shutil.copytree(FORMATS / "fit-1", results / "fitted")
    (results / "sweep.unfinished").mkdir()
    (results / "sweep.unfinished" / "journal.jsonl").touch()
    (tmp_path / "verify.json").write_text("{}")
    expected = {
        results: f"holds {results / 'fitted'} (a fit), {results / 'june/first'}.",
        results / "fitted": "is a fit",
        results / "sweep": "has not finished",
        results / "sweep.unfinished": "has not finished",
        results / "june/frist": f"Beside it are {results / 'june/first'}.",
        results / "june/first/engine.csv": f"only a part of {results / 'june/first'}.",
        results / "june/first/replay": f"only a part of {results / 'june/first'}.",
        tmp_path / "verify.json": "print their findings",
        FORMATS / "package-1": "is an imported robot",
        FORMATS / "scenario-1.toml": "cosim compare",
        FORMATS / "linear-1.mat": "MATLAB",
    }
    for path, said in expected.items():
        assert main(["view", str(path)]) == 2
        assert said in (line := capsys.readouterr().err)
        assert "damaged" not in line.replace(str(tmp_path), "")
