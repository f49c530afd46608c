"""Compares each scenario of a JSON list, and prints its hash and what it derived and compiled.

It listens to the libraries, since any patch of cosim would turn the cache off.
"""

import hashlib
import json
import sys
import traceback

import casadi as ca
from llvmlite.binding import TargetMachine

import cosim

made = {"functions": [], "objects": 0}
construct, emit = ca.Function.__init__, TargetMachine.emit_object


def constructing(self, *arguments):
    construct(self, *arguments)
    *callers, maker, _ = traceback.extract_stack()
    # A formula's template, such as a rotation's, is the same for every robot.
    is_template = maker.filename.endswith(("expressions.py", "inlining.py"))
    if len(arguments) > 1 and (maker.name == "_with_numbers" or not is_template):
        made["functions"].append([frame.name for frame in callers[-5:]])


def emitting(self, module):
    made["objects"] += 1
    return emit(self, module)


if __name__ == "__main__":
    ca.Function.__init__, TargetMachine.emit_object = constructing, emitting
    exec(sys.argv[2])
    hashes = []
    for scenario, overrides in json.loads(sys.argv[1]):
        runs = cosim.compare(scenario, overrides={"duration": 0.05, **overrides}, jobs=1).runs
        samples = [run[signal.name].tobytes() for run in runs.values() for signal in run.signals]
        hashes.append(hashlib.sha256(b"".join(samples)).hexdigest())
    print(json.dumps({"hashes": hashes, **made}))
