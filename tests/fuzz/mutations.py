"""Small random changes to bytes, to TOML or JSON data, and to XML."""

import copy
import datetime
import math
import re
import struct
import tomllib
from xml.etree import ElementTree

import tomli_w

EXTREMES = (0, -1, 1e-300, 1e-39, 1e-20, 1e-12, 1e-6, 1e3, 1e6, 1e12, 1e30, 1e99, 1e300, -1e12)
STRANGERS = (
    *(True, "", " ", "é", "1,5", "3 kg", "30°", "nan", "missing.toml", "a\0b", "x" * 5000, "*"),
    *([], [[]], [0, 0, 0], [1, 2], ["a"], [{}], {}, {"a": 1}, math.nan, math.inf, 2**63, 10**400),
    datetime.date(2020, 1, 1),
)
_SCRAPS = (*(bytes([b]) for b in b"\0\xff\n\r\"'[]{}<>=,.;-e9 #&"), b"\xef\xbb\xbf", b"9" * 400)


def mutate_bytes(rng, raw, notes):
    at = rng.randrange(len(raw))
    end = rng.choice([at, at + 1, at + rng.randrange(20), len(raw)])
    new = rng.choice([b"", rng.choice(_SCRAPS), rng.choice(_SCRAPS), raw[at:end] * 2])
    notes.append((raw[max(at - 20, 0) : at], raw[at:end][:20], new[:20]))
    return raw[:at] + new + raw[end:]


def mutate_binary(rng, raw, notes):
    """Overwrite a count or a coordinate."""
    at = rng.choice([rng.randrange(len(raw) - 3), rng.randrange(len(raw) // 4) * 4])
    count = struct.pack("<I", rng.choice([0, 1, 11, 13, 2**16, 2**31, 2**32 - 1]))
    number = struct.pack("<f", rng.choice([math.nan, math.inf, 3e38, -1e20, 1e6, 1e-40]))
    new = rng.choice([count, number, rng.randbytes(1)])
    notes.append((at, new))
    return raw[:at] + new + raw[at + len(new) :]


def mutate_number(rng, raw, notes):
    """Change a number in a text, wherever it occurs or in one place."""
    found = rng.choice(list(re.finditer(rb"\d+(\.\d*)?([eE][-+]?\d+)?", raw)))
    new = str(rng.choice([*EXTREMES, math.nan, math.inf, 2**63, rng.randrange(600)])).encode()
    notes.append((raw[max(found.start() - 30, 0) : found.end()], new))
    if rng.random() < 0.4:
        return raw.replace(found[0], new)
    return raw[: found.start()] + new + raw[found.end() :]


def slots(node, path=()):
    """Each container, a key of it, and the path to that."""
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key, (*path, key)
        if isinstance(node[key], dict | list):
            yield from slots(node[key], (*path, key))


def is_quantity(value):
    if isinstance(value, str):
        return bool(re.match(r"-?\d", value))
    return type(value) in (int, float)


def extreme(rng, value):
    scaled = isinstance(value, float) and rng.random() < 0.3
    return value * 10.0 ** rng.randint(-6, 6) if scaled else rng.choice(EXTREMES)


def mutate_data(rng, data, notes, only_numbers=False):
    found = list(slots(data))
    if only_numbers:
        found = [slot for slot in found if is_quantity(slot[0][slot[1]]) and slot[1] != "format"]
    node, key, path = rng.choice(found)
    how = 1 if only_numbers else rng.random()
    if how < 0.15:
        notes.append((path, "removed"))
        del node[key]
        return
    if how < 0.35:
        other, name, _ = rng.choice(found)
        node[key] = copy.deepcopy(other[name])
    else:
        node[key] = copy.deepcopy(rng.choice(STRANGERS)) if how < 0.75 else extreme(rng, node[key])
    notes.append((path, repr(node[key])[:60]))


def mutate_toml(rng, text, notes):
    if rng.random() < 0.15:
        return mutate_bytes(rng, text.encode(), notes)
    mutate_data(rng, data := tomllib.loads(text), notes, only_numbers=rng.random() < 0.3)
    return tomli_w.dumps(data).encode()


def mutate_xml(rng, raw, notes):
    root = ElementTree.fromstring(raw)
    pairs = [(parent, child) for parent in root.iter() for child in parent]
    for _ in range(rng.randint(1, 2)):
        (parent, element), how = rng.choice(pairs), rng.random()
        if how < 0.1 and element in list(parent):
            parent.remove(element)
            notes.append((parent.get("name"), element.tag, "removed"))
        elif how < 0.2:
            parent.append(copy.deepcopy(other := rng.choice(pairs)[1]))
            notes.append((parent.tag, "gains", other.tag))
        elif element.attrib:
            name = rng.choice(list(element.attrib))
            words = element.get(name).split() or [""]
            if re.fullmatch(r"[-\d.e]+", words[0]) and how < 0.9:
                number = str(rng.choice(EXTREMES))
                words[rng.randrange(len(words))] = number
                words = [number] * len(words) if how < 0.35 else words
            else:
                alike = [e.get(name) for e in root.iter() if name in e.attrib]
                words = [rng.choice([*alike, "", "é x", "nan", "prismatic", "fixed", "${1/0}"])]
            element.set(name, " ".join(words))
            notes.append((parent.get("name"), element.tag, name, element.get(name)))
    return ElementTree.tostring(root)
