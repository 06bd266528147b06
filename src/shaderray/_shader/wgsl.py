"""Prints the IR as a WGSL compute shader."""

from collections.abc import Sequence
from typing import ClassVar

from shaderray._shader.control import Function
from shaderray._shader.ir import Value
from shaderray._shader.memory import Buffer
from shaderray._shader.printer import Printer, Shader, float_digits, walk
from shaderray._shader.types import BOOL, F32, F64, I32, I64, PAIR, QUAD, U32, U64, Type

_SUFFIXES = {U32: "u", I32: "i", F32: "f", U64: "lu", I64: "li", F64: "lf"}
_ENTRY = """@compute @workgroup_size({})
fn main(
  @builtin(workgroup_id) group: vec3u,
  @builtin(num_workgroups) groups: vec3u,
"""
_THREAD = "  @builtin(local_invocation_index) thread: u32,\n) {\n"
# WGSL does not say how its own numbering of threads falls into subgroups.
_THREAD_BY_SUBGROUP = """  @builtin(subgroup_id) subgroup: u32,
  @builtin(subgroup_size) subgroup_size: u32,
  @builtin(subgroup_invocation_id) lane: u32,
) {
  let thread = subgroup * subgroup_size + lane;
"""


class WgslPrinter(Printer):
    types: ClassVar[dict[Type, str]] = {
        **{type: type.name for type in (BOOL, U32, I32, F32, U64, I64, F64)},
        PAIR: "vec2u",
        QUAD: "vec4u",
    }
    templates: ClassVar[dict[str, str]] = {
        "select": "select({2}, {1}, {0})",
        "bitcast": "bitcast<{type}>({0})",
        "opaque": "bitcast<f64>(bitcast<u64>({0}) + u64(zero))",
        "fma": "fma({0}, {1}, {2})",
        "local": "var {0}: array<{type}, {1}>",
        "low_half": "unpack2x16float({0}).x",
        "high_half": "unpack2x16float({0}).y",
        "rsqrt": "inverseSqrt({0})",
        "clz": "countLeadingZeros({0})",
        "ones": "countOneBits({0})",
        "barrier": "workgroupBarrier()",
        "storage_barrier": "storageBarrier()",
        "workgroup": "(group.y * groups.x + group.x)",
        "thread": "thread",
        "subgroup_size": "subgroup_size",
        "shuffle": "subgroupShuffleXor({0}, {1})",
    }

    def __init__(self, shader: Shader) -> None:
        super().__init__(shader)
        self._shared: dict[str, str] = {}
        # A buffer is declared with its widest load as the element, but never wider than a store:
        # writing one component may rewrite the whole vector.
        loads: dict[Buffer, Type] = {}
        stores: dict[Buffer, Type] = {}
        for value in walk(shader.body):
            if value.op in ("load", "reload"):
                loads[value.attr[0]] = max(loads.get(value.attr[0], U32), value.type, key=_words)
            elif value.op == "store":
                stores[value.attr[0]] = min(stores.get(value.attr[0], QUAD), value.args[1].type, key=_words)
        self._elements = {
            buffer: U32 if buffer.access == "atomic" else stores.get(buffer, loads.get(buffer, U32))
            for buffer in shader.buffers
        }

    def source(self) -> str:
        thread = _THREAD_BY_SUBGROUP if any(value.op == "shuffle" for value in walk(self.shader.body)) else _THREAD
        entry = _ENTRY.format(self.shader.threads)
        body = self.body(self.shader.body)  # which finds the parameters
        main = f"{entry}{thread}{self.preamble()}{body}\n}}"
        fields = "".join(f"  {name}: u32,\n" for name in self.parameter_names())
        if self.constants:
            fields += f"  constants: array<vec4u, {self.constant_quads()}>,\n"
        lines = [f"// {self.shader.name}", f"struct Params {{\n{fields}}}"]
        lines.append("@group(0) @binding(0) var<uniform> params: Params;")
        for binding, buffer in enumerate(self.shader.buffers, 1):
            mode = "read" if buffer.access == "read" else "read_write"
            element = "atomic<u32>" if buffer.access == "atomic" else self.types[self._elements[buffer]]
            lines.append(f"@group(0) @binding({binding}) var<storage, {mode}> {buffer.name}: array<{element}>;")
        lines.append("var<private> zero: u32;")
        lines += [f"var<workgroup> {name}: {type};" for name, type in self._shared.items()]
        if self.constants:
            lines.append("fn constant(i: u32) -> u32 { return params.constants[i / 4u][i % 4u]; }")
        return "\n\n".join(["\n".join(lines), *self.functions(), main]) + "\n"

    def preamble(self) -> str:
        return "  zero = params.zero & groups.x;\n"

    def component(self, word: str, words: int) -> str:
        """Spell where a word of a buffer lies in its element."""
        return f"{word} % {words}u"

    def literal(self, value: Value) -> str:
        suffix = _SUFFIXES[value.type]
        if value.type.kind == "f":
            return float_digits(value) + suffix
        if value.attr == -(1 << value.type.bits - 1):
            return f"{value.attr + 1}{suffix} - 1{suffix}"
        return f"{value.attr:#x}{suffix}" if value.attr > 4096 else f"{value.attr}{suffix}"

    def declare(self, name: str, type: Type, text: str, mutable: bool) -> str:
        return f"{'var' if mutable else 'let'} {name} = {text}"

    def signature(self, function: Function) -> str:
        arguments = ", ".join(f"a{arg.attr}: {self.types[arg.type]}" for arg in function.arguments)
        return f"fn {function.name}({arguments}) -> {self.types[function.result]}"

    def special(self, value: Value, args: Sequence[str]) -> str | None:
        match value.op:
            case "bitcast" if {value.type, value.args[0].type} == {U64, I64}:
                # The conversion keeps the bits too. naga leaves a 64-bit bitcast out of its HLSL, sign and all.
                return f"{self.types[value.type]}({args[0]})"
            case "pack" if value.type is U64:
                return f"(u64({args[0]}) | (u64({args[1]}) << 32u))"
            case "part" if value.args[0].type is U64:
                return f"u32({args[0]} >> 32u)" if value.attr else f"u32({args[0]} & 0xfffffffflu)"
            case "load" | "reload":
                return self._load(value, args[0])
            case "store":
                return self._store(value, *args)
            case "atomic":
                return f"atomic{value.attr[1]}(&{value.attr[0].name}[{args[0]}], {args[1]})"
            case "shared_load" | "shared_store" | "shared_atomic" | "shared_uniform":
                return self._access_shared(value, *args)
        return None

    def _access_shared(self, value: Value, index: str, *operand: str) -> str:
        array, op = value.attr if value.op == "shared_atomic" else (value.attr, "Store" if operand else "Load")
        type = self.types[value.args[1].type if operand else value.type]
        self._shared[array.name] = f"array<{f'atomic<{type}>' if array.is_atomic else type}, {array.length}>"
        place = f"{array.name}[{index}]"
        if value.op == "shared_uniform":
            return f"workgroupUniformLoad(&{place})"
        if array.is_atomic:
            return f"atomic{op}({', '.join([f'&{place}', *operand])})"
        return " = ".join([place, *operand])

    def _load(self, value: Value, index: str) -> str:
        buffer, guarded = value.attr
        wanted, held = _words(value.type), _words(self._elements[buffer])

        def element(at: str) -> str:
            place = f"{buffer.name}[{f'min({at}, arrayLength(&{buffer.name}) - 1u)' if guarded else at}]"
            return f"atomicLoad(&{place})" if buffer.access == "atomic" else place

        if wanted == held:
            return element(index)
        words = [index] if wanted == 1 else [f"({index} * {wanted}u + {k}u)" for k in range(wanted)]
        parts = [
            element(at) if held == 1 else f"{element(f'{at} / {held}u')}[{self.component(at, held)}]" for at in words
        ]
        return parts[0] if wanted == 1 else f"{self.types[value.type]}({', '.join(parts)})"

    def _store(self, value: Value, index: str, stored: str) -> str:
        buffer = value.attr[0]
        if buffer.access == "atomic":
            return f"atomicStore(&{buffer.name}[{index}], {stored})"
        if value.args[1].type is not self._elements[buffer]:
            raise TypeError(f"the stores to {buffer.name} differ in width")
        return f"{buffer.name}[{index}] = {stored}"


def _words(type: Type) -> int:
    return type.bits // 32
