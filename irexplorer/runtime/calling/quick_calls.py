"""The usual call, with its arguments checked in native code: all are arrays that need no conversion.

Checking and wrapping one argument in Python takes longer than a small program runs. This path reads the
tuple of arguments through Python's stable C API, and declines whatever is unusual or wrong. The general path
in `module.py` then converts it, or says what is the matter.
"""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from irexplorer.runtime.device import Device
from irexplorer.runtime.host import buffers, vm
from irexplorer.runtime.host.buffers import Buffer
from irexplorer.runtime.host.context import Context
from irexplorer.runtime.host.objects import release, retain
from irexplorer.runtime.native import WORD, Array, Struct, native
from irexplorer.runtime.native.jit import foreign
from irexplorer.runtime.native.language import stack
from irexplorer.runtime.native.system import PYTHON, c_int

DECLINED = -1
ANY_SIZE = -1
DENSE_WITH_SHAPE = 8  # PyBUF_ND


@foreign(PYTHON, "PyTuple_GetItem")
def item_of(items: int, position: int) -> int: ...


@foreign(PYTHON, "PyObject_Type")
def type_of(value: int) -> int: ...


@foreign(PYTHON, "PyObject_GetAttr")
def attribute_of(value: int, name: int) -> int: ...


@foreign(PYTHON, "PyLong_AsVoidPtr")
def as_address(number: int) -> int: ...


@foreign(PYTHON, "Py_DecRef")
def let_go(value: int) -> None: ...


@foreign(PYTHON, "PyObject_GetBuffer")
def open_memory(value: int, memory: Memory, flags: int) -> int: ...


@foreign(PYTHON, "PyBuffer_Release")
def close_memory(memory: Memory) -> None: ...


@foreign(PYTHON, "PyErr_Clear")
def clear_exception() -> None: ...


class Memory(Struct):
    """C's `Py_buffer`."""

    data: int
    owner: int
    length: int
    item_size: int
    read_only_and_rank: int  # two C ints
    format: int
    shape: Array[int]
    strides: int
    suboffsets: int
    internal: int


class Parameter(Struct):
    """What an argument must be."""

    dtype: int  # a Python object
    element_type: int
    alignment: int
    rank: int
    shape: Array[int]


class Plan(Struct):
    """How to call one function. The last four fields are Python objects."""

    export: vm.Export
    parameters: Array[Parameter]
    host: Device
    numpy_array_type: int
    device_array_type: int
    dtype_name: int
    handle_name: int


@native
def call(context: Context, plan: Plan, arguments: int, words: Array[Buffer]) -> int:
    """`vm.invoke` on a tuple, or `DECLINED`. `words` are zeros: one for each result, then each argument."""
    count = plan.export.argument_count
    views = Array[Buffer](words + WORD * plan.export.result_count)
    status = 0
    for position in range(count):
        views[position] = view_of(context, plan, plan.parameters[position], item_of(arguments, position))
        if not fits(views[position], plan.parameters[position]):
            clear_exception()
            status = DECLINED
            break
    if status != DECLINED:
        status = vm.invoke(context, plan.export, Array[int](views), words)
    for position in range(count):
        release(views[position])
    return status


@native
def view_of(context: Context, plan: Plan, parameter: Parameter, argument: int) -> Buffer:
    """A new reference to a view of an array that has the right dtype, or else null."""
    kind = type_of(argument)
    let_go(kind)  # Only its identity matters, and likewise the dtype's.
    if kind != plan.numpy_array_type and kind != plan.device_array_type:
        return Buffer(0)
    dtype = attribute_of(argument, plan.dtype_name)
    let_go(dtype)
    if dtype != parameter.dtype:
        return Buffer(0)
    if kind == plan.numpy_array_type:
        return borrow(context, plan.host, parameter, argument)
    handle = attribute_of(argument, plan.handle_name)
    view = Buffer(as_address(handle) if handle else 0)
    let_go(handle)
    return Buffer(retain(view))


@native
def borrow(context: Context, host: Device, parameter: Parameter, array: int) -> Buffer:
    """A view of a NumPy array's own memory, if that is dense and aligned. The tuple keeps it alive."""
    memory = stack(Memory)
    if c_int(open_memory(array, memory, DENSE_WITH_SHAPE)):
        return Buffer(0)
    view = Buffer(0)
    if memory.data % parameter.alignment == 0:
        rank = memory.read_only_and_rank >> 32
        element_type = parameter.element_type
        view = buffers.borrow_view(
            context, host, memory.data, memory.length, element_type, rank, memory.shape
        )
    close_memory(memory)
    return view


@native
def fits(view: Buffer, parameter: Parameter) -> bool:
    """Whether there is a view, and it has the parameter's shape."""
    if not view or view.rank != parameter.rank:
        return False
    for axis in range(view.rank):
        if parameter.shape[axis] != ANY_SIZE and parameter.shape[axis] != view.shape[axis]:
            return False
    return True
