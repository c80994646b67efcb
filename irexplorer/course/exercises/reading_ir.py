"""Lesson 2: write StableHLO by hand."""

import numpy as np

from irexplorer.course.answers import interpreted, module_in
from irexplorer.course.catalogue import exercises_of
from irexplorer.course.comparing import compare, trials

exercise = exercises_of("02_reading_ir")


@exercise
def relu(answer: object) -> str:
    module = module_in(answer, "(tensor<2x3xf32>) -> tensor<2x3xf32>")
    hint = "Each element is the larger of itself and zero. The zeros need a value of their own."
    compare(interpreted(module), lambda x: np.maximum(x, 0), trials(x=np.empty((2, 3), np.float32)), hint)
    return "Even a zero is a value with a type, made by an op."


@exercise
def scale_rows(answer: object) -> str:
    module = module_in(answer, "(tensor<3x3xf32>, tensor<3xf32>) -> tensor<3x3xf32>")
    inputs = trials(x=np.empty((3, 3), np.float32), s=np.empty(3, np.float32))
    hint = "`dims` names the axis of the result along which `%s` runs. Which axis counts the rows?"
    compare(interpreted(module), lambda x, s: x * s[:, None], inputs, hint)
    return "With a square matrix both broadcasts have the right type, so only running them tells them apart."


@exercise
def mean_of_rows(answer: object) -> str:
    module = module_in(answer, "(tensor<2x4xf32>) -> tensor<2xf32>")
    hint = "Add up along axis 1, starting from 0. Then divide by the length of a row, which is not 3 here."
    compare(interpreted(module), lambda x: x.mean(axis=1), trials(x=np.empty((2, 4), np.float32)), hint)
    return "StableHLO has no op for a mean, and needs none."
