from dataclasses import FrozenInstanceError, dataclass, field, replace

import pytest

from irexplorer.ir.records import record, unique_record


@record
class Point:
    x: int
    note: str = field(default="", compare=False)


@dataclass(frozen=True)
class Pixel(Point):
    colour: str = "red"


def test_a_record_behaves_as_a_frozen_dataclass():
    assert {Point(1, "a"), Point(1, "b"), replace(Point(1), x=2)} == {Point(1), Point(2)}
    assert Point(1) != Pixel(1) != Pixel(1, colour="blue")
    assert repr(Point(1)) == "Point(x=1, note='')"
    with pytest.raises(FrozenInstanceError):
        Point(1).x = 2


def test_a_unique_record_equals_only_itself():
    @unique_record
    class Token:
        name: str

    token = Token("a")
    assert len({token, token, Token("a")}) == 2
