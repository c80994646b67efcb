"""Recipes: each takes a scope and a value, and adds an op, or a few, that use the value."""

from tools.random_programs.recipes import algebra, control, indexing, movement, networks, pointwise, sums
from tools.random_programs.recipes.table import grow

__all__ = ["algebra", "control", "grow", "indexing", "movement", "networks", "pointwise", "sums"]
