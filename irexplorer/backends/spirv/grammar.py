"""The part of SPIR-V that we use: its numbers, and what each instruction's operands are."""

from enum import IntEnum, IntFlag
from typing import Final, NamedTuple

MAGIC: Final = 0x07230203
VERSION: Final = 0x00010500


def _numbered(text: str) -> dict[str, int]:
    words = text.split()
    return dict(zip(words[::2], map(int, words[1::2]), strict=True))


class Capability(IntEnum):
    Shader = 1
    Float16 = 9
    Float64 = 10
    Int64 = 11
    Int16 = 22
    Int8 = 39
    GroupNonUniform = 61
    GroupNonUniformArithmetic = 63
    StorageBuffer16BitAccess = 4433
    StorageBuffer8BitAccess = 4448
    SignedZeroInfNanPreserve = 4466
    PhysicalStorageBufferAddresses = 5347


class AddressingModel(IntEnum):
    PhysicalStorageBuffer64 = 5348


class MemoryModel(IntEnum):
    GLSL450 = 1


class ExecutionModel(IntEnum):
    GLCompute = 5


class ExecutionMode(IntEnum):
    LocalSize = 17
    SignedZeroInfNanPreserve = 4461


class StorageClass(IntEnum):
    Input = 1
    Uniform = 2
    Workgroup = 4
    Function = 7
    PhysicalStorageBuffer = 5349


class Decoration(IntEnum):
    Block = 2
    ArrayStride = 6
    BuiltIn = 11
    Coherent = 23
    NonWritable = 24
    Binding = 33
    DescriptorSet = 34
    Offset = 35
    NoContraction = 42


class BuiltIn(IntEnum):
    NumWorkgroups = 24
    WorkgroupId = 26
    LocalInvocationId = 27
    NumSubgroups = 38
    SubgroupId = 40
    SubgroupLocalInvocationId = 41


class Scope(IntEnum):
    Device = 1
    Workgroup = 2
    Subgroup = 3


class MemorySemantics(IntFlag):
    AcquireRelease = 0x8
    UniformMemory = 0x40
    WorkgroupMemory = 0x100


class GroupOperation(IntEnum):
    Reduce = 0


class MemoryAccess(IntFlag):
    Aligned = 2


class LoopControl(IntFlag):
    Unroll = 1


class NoControl(IntFlag):
    """Hints for a selection or a function, of which we give none."""


GLSL: Final = _numbered(
    "RoundEven 2 Trunc 3 FAbs 4 SAbs 5 Floor 8 Ceil 9 Sqrt 31 UMin 38 SMin 39 UMax 41 SMax 42 Fma 50"
    " FindUMsb 75"
)
"""The instructions of the extended set GLSL.std.450."""

Kind = str | type[IntEnum] | type[IntFlag]
"""What an operand is: "id", "number", "string", "glsl", "case" (a number and a label), or an enumeration."""


class Form(NamedTuple):
    """The last of `operands` repeats, and any may be left off the end."""

    opcode: int
    has_type: bool
    has_result: bool
    operands: tuple[Kind, ...]


def _statements(opcodes: str, *operands: Kind) -> dict[str, Form]:
    return {name: Form(opcode, False, False, operands) for name, opcode in _numbered(opcodes).items()}


def _declarations(opcodes: str, *operands: Kind) -> dict[str, Form]:
    return {name: Form(opcode, False, True, operands) for name, opcode in _numbered(opcodes).items()}


def _values(opcodes: str, *operands: Kind) -> dict[str, Form]:
    return {name: Form(opcode, True, True, operands) for name, opcode in _numbered(opcodes).items()}


FORMS: Final = {
    **_statements("SourceExtension 4", "string"),
    **_statements("Name 5", "id", "string"),
    **_statements("MemberName 6", "id", "number", "string"),
    **_declarations("ExtInstImport 11", "string"),
    **_statements("MemoryModel 14", AddressingModel, MemoryModel),
    **_statements("EntryPoint 15", ExecutionModel, "id", "string", "id"),
    **_statements("ExecutionMode 16", "id", ExecutionMode, "number"),
    **_statements("Capability 17", Capability),
    **_statements("Decorate 71", "id", Decoration, "number"),
    **_statements("MemberDecorate 72", "id", "number", Decoration, "number"),
    # Types and constants.
    **_declarations("TypeVoid 19 TypeBool 20 TypeInt 21 TypeFloat 22", "number"),
    **_declarations("TypeVector 23", "id", "number"),
    **_declarations("TypeArray 28 TypeRuntimeArray 29 TypeStruct 30 TypeFunction 33", "id"),
    **_declarations("TypePointer 32", StorageClass, "id"),
    **_values("ConstantTrue 41 ConstantFalse 42 ConstantComposite 44", "id"),
    **_values("Constant 43", "number"),
    # Memory.
    **_values("Variable 59", StorageClass),
    **_values("Load 61", "id", MemoryAccess, "number"),
    **_statements("Store 62", "id", "id", MemoryAccess, "number"),
    **_values("AccessChain 65 AtomicLoad 227 AtomicCompareExchange 230 AtomicAnd 240 AtomicOr 241", "id"),
    **_statements("ControlBarrier 224 AtomicStore 228", "id"),
    # Control flow.
    **_values("Function 54", NoControl, "id"),
    **_declarations("Label 248"),
    **_values("Phi 245", "id"),
    **_statements("LoopMerge 246", "id", "id", LoopControl),
    **_statements("SelectionMerge 247", "id", NoControl),
    **_statements("Branch 249 BranchConditional 250 Return 253 FunctionEnd 56", "id"),
    **_statements("Switch 251", "id", "id", "case"),
    # Arithmetic.
    **_values("ExtInst 12", "id", "glsl", "id"),
    **_values("CompositeExtract 81", "id", "number"),
    **_values(
        """CompositeConstruct 80 CopyObject 83 Select 169 Bitcast 124
        ConvertFToU 109 ConvertFToS 110 ConvertSToF 111 ConvertUToF 112 UConvert 113 SConvert 114 FConvert 115
        FNegate 127 IAdd 128 FAdd 129 ISub 130 FSub 131 IMul 132 FMul 133 UDiv 134 SDiv 135 FDiv 136 UMod 137
        IsNan 156 LogicalEqual 164 LogicalNotEqual 165 LogicalOr 166 LogicalAnd 167 LogicalNot 168
        IEqual 170 INotEqual 171 UGreaterThan 172 SGreaterThan 173 UGreaterThanEqual 174 SGreaterThanEqual 175
        ULessThan 176 SLessThan 177 ULessThanEqual 178 SLessThanEqual 179
        FOrdEqual 180 FUnordEqual 181 FOrdNotEqual 182 FUnordNotEqual 183 FOrdLessThan 184 FUnordLessThan 185
        FOrdGreaterThan 186 FUnordGreaterThan 187 FOrdLessThanEqual 188 FUnordLessThanEqual 189
        FOrdGreaterThanEqual 190 FUnordGreaterThanEqual 191
        ShiftRightLogical 194 ShiftRightArithmetic 195 ShiftLeftLogical 196
        BitwiseOr 197 BitwiseXor 198 BitwiseAnd 199 Not 200 BitCount 205""",
        "id",
    ),
    **_values(
        """GroupNonUniformIAdd 349 GroupNonUniformFAdd 350 GroupNonUniformIMul 351 GroupNonUniformFMul 352
        GroupNonUniformSMin 353 GroupNonUniformUMin 354 GroupNonUniformSMax 356 GroupNonUniformUMax 357
        GroupNonUniformBitwiseAnd 359 GroupNonUniformBitwiseOr 360 GroupNonUniformBitwiseXor 361""",
        "id",
        GroupOperation,
        "id",
    ),
}
"""By name, without the "Op" in front."""
