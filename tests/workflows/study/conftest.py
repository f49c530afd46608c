import threading

import pytest

from cosim.workflows.study import procedure
from cosim.workflows.study.trial import attempt


@pytest.fixture
def study_file(scenario):
    """Write a study of the short scenario."""

    def write(text, more="", plant="published", **files):
        path = scenario(more, **files).with_name("study.toml")
        head = f'format = 1\nscenario = "scenario.toml"\nplant = "{plant}"\n'
        path.write_text(head + text, encoding="utf-8")
        return path

    return write


@pytest.fixture
def trials(monkeypatch):
    """Run in this process, to save starting others, and list what ran."""
    done, lock = [], threading.Lock()

    class Here:
        def __init__(self, slots):
            self.slots = slots

        def attempt(self, trial):
            with lock:
                done.append(trial)
                return attempt(trial)

        def close(self):
            pass

    monkeypatch.setattr(procedure, "Workers", Here)
    return done


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr("cosim.workflows.study.report.plots", lambda result: {})
