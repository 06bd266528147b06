"""Prints the IR as a GLSL ES 3.00 fragment shader, with nothing beyond WebGL2.

A buffer is an RGBA32UI texture whose rows hold a power of two of texels. The uniform `row_bits` gives that
power for each buffer.
"""

from collections.abc import Sequence
from typing import ClassVar

from shaderray._shader.control import Function
from shaderray._shader.ir import Value
from shaderray._shader.printer import Printer, float_digits
from shaderray._shader.types import BOOL, F32, I32, PAIR, QUAD, U32, Type

# One triangle that covers the viewport.
VERTEX_SHADER = """#version 300 es
void main() {
  gl_Position = vec4(float((gl_VertexID & 1) * 4 - 1), float((gl_VertexID & 2) * 2 - 1), 0.0, 1.0);
}
"""

# Without highp, integers and texels may be cut to 16 bits.
_PRECISION = "precision highp float;\nprecision highp int;\nprecision highp usampler2D;"
_ACCESS = """ivec2 place(uint i, uint bits) { return ivec2(i & ((1u << bits) - 1u), i >> bits); }
uvec2 pair_of(uvec4 t, uint i) { return (i & 1u) == 0u ? t.xy : t.zw; }
uint word_of(uvec4 t, uint i) { uvec2 p = pair_of(t, i >> 1u); return (i & 1u) == 0u ? p.x : p.y; }"""
_PROLOGUE = """  zero = params.zero & uint(gl_FragCoord.x);
  uint number = (uint(gl_FragCoord.y) << row_bits[0]) + uint(gl_FragCoord.x) - params.first;"""
_BITCASTS = {
    (F32, U32): "floatBitsToUint",
    (F32, I32): "floatBitsToInt",
    (U32, F32): "uintBitsToFloat",
    (I32, F32): "intBitsToFloat",
    (U32, I32): "int",
    (I32, U32): "uint",
}


class GlslPrinter(Printer):
    types: ClassVar[dict[Type, str]] = {
        BOOL: "bool", U32: "uint", I32: "int", F32: "float", PAIR: "uvec2", QUAD: "uvec4",
    }  # fmt: skip
    templates: ClassVar[dict[str, str]] = {
        "select": "pick({0}, {1}, {2})",
        "fma": "({0} * {1} + {2})",
        "local": "{type} {0}[{1}]",
        "rsqrt": "inversesqrt({0})",
        # The exponent of the nearest float. Clearing the second bit keeps it from rounding up.
        "clz": "min(158u - (floatBitsToUint(float({0} & ~({0} >> 1u))) >> 23u), 32u)",
    }

    def source(self) -> str:
        main = f"void main() {{\n{_PROLOGUE}\n{self.body(self.shader.body)}\n}}"
        fields = "".join(f"  uint {name};\n" for name in self.parameter_names())
        if self.constants:
            fields += f"  uvec4 constants[{self.constant_quads()}];\n"
        lines = ["#version 300 es", f"// {self.shader.name}", _PRECISION]
        lines.append(f"layout(std140) uniform Params {{\n{fields}}} params;")
        for buffer in self.shader.buffers:
            lines.append(f"{'uniform usampler2D' if buffer.access == 'read' else 'out uvec4'} {buffer.name};")
        lines += [f"uniform uint row_bits[{len(self.shader.buffers)}];", "uint zero;", _ACCESS]
        # ANGLE makes a branch of each ?: whose arms compute anything, and then takes minutes to compile a long shader.
        lines += [f"{t} pick(bool c, {t} a, {t} b) {{ return c ? a : b; }}" for t in self.types.values()]
        if self.constants:
            lines.append("uint constant(uint i) { return word_of(params.constants[i >> 2u], i); }")
        return "\n\n".join(["\n".join(lines), *self.functions(), main]) + "\n"

    def literal(self, value: Value) -> str:
        if value.type is F32:
            return float_digits(value)
        if value.type is I32:
            return "-2147483647 - 1" if value.attr == -(1 << 31) else str(value.attr)
        return f"{value.attr:#x}u" if value.attr > 4096 else f"{value.attr}u"

    def declare(self, name: str, type: Type, text: str, mutable: bool) -> str:
        return f"{self.types[type]} {name} = {text}"

    def signature(self, function: Function) -> str:
        arguments = ", ".join(f"{self.types[arg.type]} a{arg.attr}" for arg in function.arguments)
        return f"{self.types[function.result]} {function.name}({arguments})"

    def special(self, value: Value, args: Sequence[str]) -> str | None:
        match value.op:
            case "and" | "or" if value.type is BOOL:
                return f"({args[0]} {'&&' if value.op == 'and' else '||'} {args[1]})"
            case "bitcast":
                return f"{_BITCASTS[value.args[0].type, value.type]}({args[0]})"
            case "texel":
                # Fragments outside the launch run too, even outside the viewport. They repeat its last texel: with
                # their own, a loop's bound could wrap around to billions of turns, and hang the GPU.
                return "(params.first + min(number, params.count - 1u))"
            case "load":
                # WebGL2 defines a fetch outside the texture, so a guarded load needs no clamp.
                buffer, index = value.attr[0], args[0]
                texel = {QUAD: index, PAIR: f"{index} >> 1u", U32: f"{index} >> 2u"}[value.type]
                fetch = f"texelFetch({buffer.name}, place({texel}, row_bits[{self.shader.buffers.index(buffer)}]), 0)"
                return (
                    fetch if value.type is QUAD else f"{'word' if value.type is U32 else 'pair'}_of({fetch}, {index})"
                )
            case "store":
                # A draw covers whole rows, or a part of one; the texels outside the launch stay as they are.
                return f"if (number >= params.count) discard; {value.attr[0].name} = {args[1]}"
        return None
