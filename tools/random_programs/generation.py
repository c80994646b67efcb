"""From a seed to a program."""

from random import Random

from tools.random_programs.program import COMPLEX, FLOATS, INTEGERS, Block, Program
from tools.random_programs.recipes import grow
from tools.random_programs.scope import Plan, Scope
from tools.random_programs.settings import random_settings

# Sizes lie on both sides of the widths of vectors and tiles.
_SMALL = [1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9]
_MEDIUM = [8, 12, 15, 16, 17, 24, 31, 32, 33, 37, 48, 63, 64, 65, 70]
_LARGE = [96, 127, 128, 130, 200, 256, 257, 384, 515, 1030, 4099, 33000]
_ELEMENTS = ["f32"] * 10 + ["i32"] * 3 + ["i1", *INTEGERS, *FLOATS, *COMPLEX]


def generate(seed: int, length: int = 1) -> Program:
    """A program of two to four recipes, or `length` times as many."""
    random = Random(seed)
    scope = Scope(_plan(random))
    rank = random.choices(range(5), [1, 4, 10, 6, 4])[0]
    value = scope.leaf(scope.some_shape(rank), scope.plan.elements[0], constant=0.1)
    made = []
    for _ in range(length * random.choice([2, 2, 3, 3, 4])):
        # Going back to an earlier value gives it several users.
        value = grow(scope, value if scope.chance(0.75) else random.choice(scope.values), 1)
        made.append(value)
    used = {operand for statement in scope.statements for operand in statement.uses()}
    results = [each for each in made if each not in used or each is value]
    if scope.chance(0.25):
        results.append(random.choice(scope.values))
    body = Block([], scope.statements, scope.shuffled(results)).without_dead_code()
    return Program(body, scope.plan.data, scope.plan.hidden_size, random_settings(random))


def _plan(random: Random) -> Plan:
    scale = random.choices(["small", "medium", "large"], [9, 10, 1])[0]
    sizes = random.choices(_SMALL, k=3 if scale == "small" else 2)
    sizes += random.choices(_MEDIUM, k=2 * (scale != "small")) + random.choices(
        _LARGE, k=2 * (scale == "large")
    )
    if random.random() < 0.04:
        sizes.append(0)
    # An op's attributes often need a small size to be static.
    hidden = random.choice([size for size in sizes if size > 4] or [None]) if random.random() < 0.2 else None
    most_elements = 150_000 if scale == "large" else 6000
    return Plan(random, sizes, random.choices(_ELEMENTS, k=2), most_elements, hidden)
