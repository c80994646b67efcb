"""What the lessons import: `check` judges an answer, and `has_vulkan` lets a lesson do without a GPU."""

from irexplorer.course.checking import check
from irexplorer.course.machine import has_vulkan

__all__ = ["check", "has_vulkan"]
