"""Lesson 7: recognise equal kernels, and do one workgroup's part of a dispatch."""

from typing import Final

import numpy as np

from irexplorer.course.answers import function_in, returned
from irexplorer.course.catalogue import exercises_of
from irexplorer.course.comparing import shown
from irexplorer.course.verdict import Wrong

exercise = exercises_of("07_dispatches")

_KERNEL: Final = """func.func @{f}(%{a}: f32, %{b}: f32) -> f32 {{
  %{c} = arith.constant 2.0 : f32
  %{d} = arith.subf %{a}, %{b} : f32
  %{e} = arith.divf %{d}, %{c} : f32
  return %{e} : f32
}}"""
_RENAMINGS: Final = ("first x y two gap half", "second a b c d e", "first b a e c d", "k 1 10 0 100 2")
_WIRING: Final = "Names do not matter, but which value each op uses does. Number them as they first appear."
_OTHER_WORDS: Final = "Everything but the names must be kept."
_CHANGES: Final = (
    ("subf %a, %b", "subf %b, %a", _WIRING),
    ("return %e", "return %d", _WIRING),
    ("subf", "addf", _OTHER_WORDS),
    ("2.0", "3.0", _OTHER_WORDS),
    ("f32", "f64", _OTHER_WORDS),
)
_TILE: Final = 4
_UNWRITTEN: Final = -1


def _kernel(names: str) -> str:
    return _KERNEL.format_map(dict(zip("fabcde", names.split(), strict=True)))


@exercise
def fingerprint(answer: object) -> str:
    function, original = function_in(answer), _kernel("first a b c d e")
    key = returned(function(original))
    for renamed in map(_kernel, _RENAMINGS):
        if function(renamed) != key:
            raise Wrong(
                "These two differ only in names, but their fingerprints differ.",
                "Replace each name, the function's too, by something that does not depend on its spelling.",
                {"one": original, "the other": renamed},
            )
    for old, new, hint in _CHANGES:
        if function(changed := original.replace(old, new)) == key:
            message = "These two compute different things, but get the same fingerprint."
            raise Wrong(message, hint, {"one": original, "the other": changed})
    return "The pass does the same on the IR itself, and numbers each value by where it is defined."


@exercise
def reverse_kernel(answer: object) -> str:
    function = function_in(answer)
    for n in 8, 4, 10, 1, 7:
        for workgroup in reversed(range(-(-n // _TILE))):
            # Both go on past their tensors, so that a stray access is seen, and does not raise.
            source, result = np.arange(10, 10 + n + _TILE), np.full(n + _TILE, _UNWRITTEN)
            given, expected = source.copy(), result.copy()
            tile = slice(workgroup * _TILE, (workgroup + 1) * _TILE)
            expected[:n][tile] = source[:n][::-1][tile]
            function(workgroup, [n], [given, result])
            if (given != source).any():
                raise Wrong("Your kernel writes to its source, which other workgroups have yet to read.")
            if (result != expected).any():
                evidence = {
                    "source": shown(source),
                    "yours leaves": shown(result),
                    "should be": shown(expected),
                }
                strays = (result != _UNWRITTEN) & (expected == _UNWRITTEN)
                raise Wrong(
                    f"With `n` = {n}, workgroup {workgroup} alone leaves the wrong result."
                    f" Here {_UNWRITTEN} marks what has not been written.",
                    _tile_hint(strays[:n].any(), strays[n:].any()),
                    evidence,
                )
    return "No workgroup needs another, so they can run in any order. Your last tile is the `affine.min`."


def _tile_hint(writes_other_tiles: object, writes_past_the_end: object) -> str:
    if writes_other_tiles:
        return "It writes elements of another workgroup's tile."
    if writes_past_the_end:
        return "It writes past the end, into another tensor. The last tile must stop at `n`."
    return "Element `i` of the result is element `n - 1 - i` of the source. Write it into the binding."
