"""Random programs that update, alias and swap tensors give the same results once memory is shared."""

import random

import numpy as np
import pytest

import irexplorer.dialects  # noqa: F401
from irexplorer.interpreter import InterpretedModule
from irexplorer.ir import parse
from irexplorer.passes import abi, flow, preprocessing, stream
from irexplorer.rewrite import run_pipeline

T = "tensor<2xi32>"


class Writer:
    """Writes straight to dispatch regions, so that no earlier phase can simplify the aliasing away."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.count = 0

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def pick(self, pool):
        return self.random.choice(pool[-3:] if self.random.random() < 0.7 else pool)

    def pair(self, pool):
        return self.pick(pool), self.pick(pool)

    def block(self, pool, depth, may_call=True):
        """Write some ops, and give two of the tensors that are visible after them."""
        pool = list(pool)
        kinds = ["add", "insert", "insert", "update", "load", "store", "transfer", "barrier"]
        kinds += ["loop", "repeat", "choice"] * (depth > 0) + ["call"] * may_call
        for _ in range(self.random.randint(1, 6)):
            kind = self.random.choice(kinds)
            pool += getattr(self, kind)(self.name(), *self.pair(pool), (pool, depth - 1, may_call))
        return ", ".join(self.pair(pool)) + f" : {T}, {T}"

    def dispatch(self, new, body):
        self.lines.append(f"{new} = flow.dispatch.region -> ({T}) {{ {body} flow.return {new}_r : {T} }}")
        return [new]

    def add(self, new, a, b, _):
        product = f"linalg.add ins({a}, {b} : {T}, {T}) outs({new}_e : {T}) -> {T}"
        return self.dispatch(new, f"{new}_e = tensor.empty() : {T} {new}_r = {product}")

    def update(self, new, a, b, _):
        part = f"{new}_p = tensor.extract_slice {a}[0] [1] [1] : {T} to tensor<1xi32>"
        insert = f"tensor.insert_slice {new}_p into {b}[1] [1] [1] : tensor<1xi32> into {T}"
        return self.dispatch(new, f"{part} {new}_r = {insert}")

    def insert(self, new, a, b, _):
        value = self.random.choice([f"arith.constant {self.count} : i32", f"tensor.extract {b}[%one] : {T}"])
        self.lines.append(f"{new}_s = {value} {new} = tensor.insert {new}_s into {a}[%zero] : {T}")
        return [new]

    def load(self, new, *_):
        self.lines.append(f"{new} = util.global.load @state : {T}")
        return [new]

    def store(self, _, a, *__):
        self.lines.append(f"util.global.store {a}, @state : {T}")
        return []

    def transfer(self, new, a, *_):
        device = self.random.choice("ab")
        self.lines.append(f"{new} = flow.tensor.transfer {a} : {T} to #hal.device.promise<@{device}>")
        return [new]

    def barrier(self, new, a, *_):
        self.lines.append(f"{new} = util.optimization_barrier {a} : {T}")
        return [new]

    def call(self, new, a, b, _):
        self.lines.append(
            f"{new}:2 = func.call @callee({a}, {b}, %n, %flag) : ({T}, {T}, index, i1) -> ({T}, {T})"
        )
        return [f"{new}#0", f"{new}#1"]

    def loop(self, new, a, b, scope):
        carried = f"iter_args({new}_a = {a}, {new}_b = {b}) -> ({T}, {T})"
        self.lines.append(f"{new}:2 = scf.for {new}_i = %zero to %n step %one {carried} {{")
        self.lines.append(f"scf.yield {self.block([*scope[0], f'{new}_a', f'{new}_b'], *scope[1:])} }}")
        return [f"{new}#0", f"{new}#1"]

    def repeat(self, new, a, b, scope):
        types = f"(index, {T}, {T})"
        self.lines.append(
            f"{new}:3 = scf.while ({new}_i = %zero, {new}_a = {a}, {new}_b = {b}) : {types} -> {types} {{"
        )
        passed = self.block([*scope[0], f"{new}_a", f"{new}_b"], *scope[1:]).replace(":", ": index,")
        self.lines.append(
            f"{new}_go = arith.cmpi slt, {new}_i, %n : index scf.condition({new}_go) {new}_i, {passed}"
        )
        self.lines.append(f"}} do {{ ^bb0({new}_j: index, {new}_c: {T}, {new}_d: {T}):")
        yielded = self.block([*scope[0], f"{new}_c", f"{new}_d"], *scope[1:]).replace(":", ": index,")
        self.lines.append(f"{new}_k = arith.addi {new}_j, %one : index scf.yield {new}_k, {yielded} }}")
        return [f"{new}#1", f"{new}#2"]

    def choice(self, new, _, __, scope):
        self.lines.append(f"{new}:2 = scf.if %flag -> ({T}, {T}) {{")
        self.lines.append(f"scf.yield {self.block(*scope)} }} else {{")
        self.lines.append(f"scf.yield {self.block(*scope)} }}")
        return [f"{new}#0", f"{new}#1"]

    def function(self, header, depth, may_call):
        """A function whose body is a loop of blocks."""
        self.lines.append(f"func.func {header}(%x: {T}, %y: {T}, %n: index, %flag: i1) -> ({T}, {T}) {{")
        self.lines.append("%zero = arith.constant 0 : index %one = arith.constant 1 : index")
        self.lines.append(
            f"%table = arith.constant dense<[5, 6]> : {T} %ones = arith.constant dense<1> : {T}"
        )
        pool = ["%table", "%ones", "%x", "%y"]
        entering = self.block(pool, 0, may_call)
        self.lines.append(f"cf.br ^loop({entering.replace(' :', ', %zero :')}, index)")
        self.lines.append(f"^loop(%a: {T}, %b: {T}, %i: index):")
        pool += [entering.split(",")[0], "%a", "%b"]
        again = self.block(pool, depth, may_call)
        self.lines.append("%next = arith.addi %i, %one : index %more = arith.cmpi slt, %next, %n : index")
        self.lines.append(f"cf.cond_br %more, ^loop({again.replace(' :', ', %next :')}, index), ^done ^done:")
        self.lines.append(f"return {self.block([*pool, again.split(',')[0]], 0, may_call)} }}")

    def program(self):
        self.lines.append(f"util.global private mutable @state = dense<[3, 4]> : {T}")
        self.function("private @callee", 0, may_call=False)
        self.function("@main", 2, may_call=True)
        return "\n".join(self.lines)


@pytest.mark.parametrize("seed", range(25))
def test_sharing_memory_changes_no_result(seed):
    text = Writer(seed).program()
    compiled = parse(text)
    devices = preprocessing.steps(devices={"a": "cpu", "b": "cpu"})
    run_pipeline(compiled, [*abi.STEPS, *devices, *flow.STEPS, *stream.STEPS])
    expected, actual = (InterpretedModule(module).functions["main"] for module in (parse(text), compiled))
    x, y = np.array([[10, 20], [300, 400]], np.int32)
    for trips, flag in [(0, True), (3, False), (2, True)]:
        np.testing.assert_array_equal(actual(x, y, trips, flag), expected(x, y, trips, flag))
