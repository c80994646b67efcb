"""Small changes to text, bytes and JSON, of the kinds that editing, truncation and bit rot make."""

import copy
import re
from random import Random
from typing import Any

_TOKEN = re.compile(r'[%@#!^][\w$.]+|"[^"\n]*"|\d+\.\d+(?:e[-+]\d+)?|\d+|x(?=[\d?a-z])|[A-Za-z_][\w.]*|->|\S')
_SHAPED = re.compile(r"(?:tensor|memref|vector)<[^<>]*>|\b(?:[if]\d+|index)\b")
_ELEMENT = re.compile(r"(?:[su]?i|b?f)\d+|index")
_NUMBERS = ["0", "1", "2", "3", "7", "-1", "64", "?", "1.5", "4294967296", "9223372036854775807", "9" * 30]
_ELEMENTS = ["i1", "i4", "i8", "ui8", "si32", "i32", "i64", "i128", "index", "f16", "bf16", "f32", "f64"]
_TYPES = [
    *_ELEMENTS,
    *("tensor<f32>", "tensor<0xf32>", "tensor<?xi32>", "tensor<2x3xi1>", "tensor<2xcomplex<f32>>"),
    *("memref<4xf32>", "vector<4xf32>", "complex<f32>", "tuple<>", "none", "!foo.bar", "() -> ()"),
]
_VALUES = ["[]", "{}", '""', '"x"', "unit", "true", "@x", "array<i64>", "dense<1> : tensor<2xi64>", "#a.b<c>"]
_JSON = [None, True, -1, 0, 1, 2, 2**70, 1.5, "", "x", "tensor<", [], [[]], [0], {}, {"x": 1}]


def tokens_of(text: str) -> list[str]:
    return _TOKEN.findall(text)


def mutate_tokens(text: str, random: Random, vocabulary: list[str]) -> str:
    """Mostly like for like, since such a mutant gets past the parser and on to the verifier."""
    how = random.choice(
        ["like"] * 6 + ["everywhere"] * 2 + ["type", "type", "drop", "repeat", "any", "value"]
    )
    found = list((_SHAPED if how == "type" else _TOKEN).finditer(text))
    if not found:
        return text
    at = random.choice(found)
    old = at[0]
    match how:
        case "type":
            new = random.choice([*_TYPES, *(each[0] for each in found[:16])])
            if random.random() < 0.6:
                return text.replace(old, new)
        case "like" | "everywhere":
            new = _like(old, random, [each[0] for each in found], vocabulary)
            if how == "everywhere":
                return _TOKEN.sub(lambda each: new if each[0] == old else each[0], text)
        case "drop":
            new = ""
        case "repeat":
            new = f"{old}, {old}"
        case _:
            new = random.choice(vocabulary if how == "any" else _VALUES)
    return text[: at.start()] + new + text[at.end() :]


def _like(token: str, random: Random, neighbours: list[str], vocabulary: list[str]) -> str:
    if token[0].isdigit() or token == "?":
        return random.choice(_NUMBERS)
    if _ELEMENT.fullmatch(token):
        return random.choice(_ELEMENTS)
    if token[0] in "%@^":
        return random.choice([each for each in neighbours if each[0] == token[0]])
    prefix = token[: token.find(".") + 1]
    if prefix:
        return random.choice([each for each in vocabulary if each.startswith(prefix)] or [token])
    return random.choice([each for each in neighbours if each[0].isalpha() == token[0].isalpha()])


def mutate_lines(text: str, random: Random, other: str) -> str:
    lines = text.split("\n")
    here, there = random.randrange(len(lines)), random.randrange(len(lines))
    match random.choice(["drop", "drop", "repeat", "move", "borrow", "cut"]):
        case "drop":
            del lines[here]
        case "repeat":
            lines.insert(here, lines[here])
        case "move":
            lines.insert(there, lines.pop(here))
        case "borrow":
            lines.insert(here, random.choice(other.split("\n")))
        case "cut":
            del lines[here : here + random.randint(2, 6)]
    return "\n".join(lines)


def mutate_bytes(data: bytes, random: Random) -> bytes:
    if not data:
        return data
    at, length = random.randrange(len(data)), random.choice([1, 1, 2, 8, 64])
    match random.choice(["flip", "flip", "set", "drop", "insert", "repeat", "truncate"]):
        case "flip":
            return data[:at] + bytes([data[at] ^ 1 << random.randrange(8)]) + data[at + 1 :]
        case "set":
            return data[:at] + random.choice([b"\0", b"\xff"]) * length + data[at + length :]
        case "drop":
            return data[:at] + data[at + length :]
        case "insert":
            return (
                data[:at]
                + chr(random.choice([random.randrange(128), random.randrange(0x3000)])).encode()
                + data[at:]
            )
        case "repeat":
            return data[:at] + data[at : at + length] * random.choice([1, 3, 100]) + data[at:]
    return data[:at]


def mutate_json(value: Any, random: Random) -> Any:
    """A copy with one part changed. The rest is shared."""
    if not isinstance(value, list | dict) or not value or random.random() < 0.05:
        if isinstance(value, str) and value and random.random() < 0.6:
            return mutate_tokens(value, random, _TYPES)
        if type(value) is int and random.random() < 0.6:
            return value + random.choice([-2, -1, 1, 2])
        return random.choice(_JSON)
    changed = copy.copy(value)
    keys = list(value) if isinstance(value, dict) else range(len(value))
    key, chance = random.choice(keys), random.random()
    if chance < 0.05:
        del changed[key]
    elif chance < 0.1:
        changed[key] = value[random.choice(keys)]
    else:
        changed[key] = mutate_json(value[key], random)
    return changed
