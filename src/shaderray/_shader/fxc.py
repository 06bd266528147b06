"""Prints WGSL that steers clear of the faults of FXC, Direct3D's older compiler, to which naga passes it as HLSL."""

from collections.abc import Sequence

from shaderray._shader.ir import Value
from shaderray._shader.types import U32
from shaderray._shader.wgsl import WgslPrinter


def _mask(value: Value) -> int:
    return next((int(arg.attr) for arg in value.args if arg.op == "const"), 0) if value.op == "and" else 0


class FxcPrinter(WgslPrinter):
    """FXC refuses a barrier under a condition that may differ among the threads. It takes a value for such a one once
    it has bounded a loop that only some threads run. So no two loops share a bound, and none reads a parameter itself.
    """

    def preamble(self) -> str:
        copies = "".join(f"  let own_{name} = params.{name};\n" for name in self._parameters.values())
        return super().preamble() + copies

    def parameter(self, name: str) -> str:
        return f"own_{name}"

    def bound(self, turns: Value) -> str:
        text = super().bound(turns)
        return text if turns.op == "const" else f"({text} + zero * {self._names + 1}u)"

    def special(self, value: Value, args: Sequence[str]) -> str | None:
        """Under Wine, a choice between `a & mask | b & ~mask` and `b` is wrong, if FXC sees that the masks fit."""
        if value.op == "or" and value.type is U32 and _mask(value.args[0]) ^ _mask(value.args[1]) == 0xFFFFFFFF:
            return f"({args[0]} | ({args[1]} + zero))"
        return super().special(value, args)

    def component(self, word: str, words: int) -> str:
        """FXC takes `(2 * i + 1) % 4` for 1, if it goes into an address beside `(2 * i + 1) / 4`."""
        return super().component(f"({word} + zero)", words)
