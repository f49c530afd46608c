import json
import signal
import socket
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

import made_up
import pytest

import cosim
from cosim.cli import main
from cosim.display.browser.player import Player
from cosim.display.browser.playlist import build_playlist
from cosim.display.browser.server import local_server

WITHOUT_ENGINE = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.modules["pybullet"] = None
from cosim.cli import main
sys.exit(main())
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("view") / "hover"
    return cosim.run("qball2/hover", overrides={"duration": 0.1}, out=out).folder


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
            assert build_opener(ProxyHandler({})).open(url).status == 200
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


def test_results_of_one_robot_are_shown_together_and_others_apart():
    results = {"short": made_up.ladder(1.0), "long": made_up.ladder(2.0), "arm": made_up.arm()}
    shown = build_playlist(results, "short")
    assert [label for label, _ in shown.legend] == ["short (engine)", "long (engine)", "reference"]
    assert shown.duration == 2.0
    assert len(shown.overlays) == 1
    assert build_playlist(results, "arm").overlays == ()
    with local_server() as server:
        player = Player(server, results)
        visited = []
        for forwards in (True, True, True, False):
            player.skip(forwards)
            visited.append(player.t)
        player.open("arm")
    assert visited == [0.2, 1.0, 2.0, 1.0]
    assert player.t == 1.0


def test_a_plot_reads_out_each_plant_while_it_runs():
    lean = build_playlist({"lap": made_up.ladder(2.0)}, "lap").strips[0]
    engine = made_up.ladder(2.0).runs["engine"]["lean"][300]
    assert f">{engine * 57.29578:.1f}°<" in lean.heading(1.5)
    assert (lean.heading(0.5).count("–"), lean.heading(1.5).count("–")) == (0, 1)
