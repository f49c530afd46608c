"""Scenarios and URDFs: refused with a place, or run for a few ticks to finite numbers."""

import tomllib
from functools import cache
from pathlib import Path

import numpy as np
import tomli_w
from fuzz.fuzzing import fuzz
from fuzz.mutations import extreme, mutate_bytes, mutate_data, mutate_xml
from fuzz.seeds import FITTED, URDF

from cosim.base.parameters import describe
from cosim.base.registry import scenario_files
from cosim.control.plugins import option_values
from cosim.scenario.toml.reader import load_scenario
from cosim.simulation.loop import Loop

TICKS = 3


def run_briefly(path):
    scenario = load_scenario(path)
    if scenario.setup.period / scenario.solver.step > 500:
        return  # slow because it was asked to be
    for plant in ("engine", "exact") if "exact" in scenario.models else ("engine",):
        loop = Loop(scenario, plant)
        try:
            loop.advance(TICKS)
            run = loop.finish()
        finally:
            loop.close()
        assert np.isfinite(run.data).all(), f"{plant} recorded a number that is not finite"


@cache
def seeds():
    texts = [path.read_text("utf-8") for _, path in sorted(scenario_files().items())]
    return [text for text in texts if "robots" not in tomllib.loads(text)] + [FITTED] * 8


def saved(folder, text):
    (folder / "r.urdf").write_bytes(URDF)
    (path := Path(folder, "case.toml")).write_bytes(text)
    return path


def test_the_fitted_seed_runs(tmp_path):
    run_briefly(saved(tmp_path, FITTED.encode()))


def test_mistyped_scenarios(tmp_path):
    def case(rng, notes):
        data = tomllib.loads(text := rng.choice(seeds()))
        notes.append(data.get("description", "")[:30])
        if rng.random() < 0.15:
            return run_briefly(saved(tmp_path, mutate_bytes(rng, text.encode(), notes)))
        mutate_data(rng, data, notes)
        return run_briefly(saved(tmp_path, tomli_w.dumps(data).encode()))

    fuzz(case, 5, "case.toml")


def test_extreme_scenarios(tmp_path):
    @cache
    def unstated(text):
        """The numbers that a scenario could set, by table."""
        scenario = load_scenario(saved(tmp_path, text.encode()))
        options = option_values(scenario.controller) if scenario.controller else {}
        tables = {
            "parameters": {p.name: p.value for p in describe(scenario.robot.parameters)},
            "initial": dict.fromkeys(scenario.robot.settable, 1.0),
            "controller": {k: v for k, (v, _) in options.items() if isinstance(v, float)},
        }
        return {name: table for name, table in tables.items() if table}

    def case(rng, notes):
        data = tomllib.loads(text := rng.choice(seeds()))
        notes += [data["robot"], data.get("description", "")[:30]]
        if rng.random() < 0.5:
            mutate_data(rng, data, notes, only_numbers=True)
        else:
            table, values = rng.choice(list(unstated(text).items()))
            name = rng.choice(list(values))
            engine_only = table == "parameters" and rng.random() < 0.5
            home = data.setdefault("engine", {}) if engine_only else data
            home.setdefault(table, {})[name] = value = extreme(rng, values[name])
            notes.append((engine_only, table, name, value))
        if rng.random() < 0.5 and not any("controller" in str(note) for note in notes[2:]):
            # A design that fails would keep this robot from the plants.
            data["controller"] = {}
            notes.append("no controller")
        run_briefly(saved(tmp_path, tomli_w.dumps(data).encode()))

    fuzz(case, 3, "case.toml")


def test_urdfs(tmp_path):
    def case(rng, notes):
        world = rng.choice(["fixed", "floor"])
        notes.append(world)
        path = saved(tmp_path, f'format=1\nrobot="r.urdf"\nduration=1\nworld="{world}"'.encode())
        mutate = mutate_bytes if rng.random() < 0.15 else mutate_xml
        (tmp_path / "r.urdf").write_bytes(mutate(rng, URDF, notes))
        run_briefly(path)

    fuzz(case, 6, "case.toml")
