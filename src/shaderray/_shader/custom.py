"""Makes a whole module of a user's WGSL, and finds the user's line in the compiler's complaints about it."""

import re
from typing import NamedTuple

from shaderray._shader.memory import WORKGROUP_SIZE

PIECES = 4  # elements that a thread of an elementwise kernel takes, to keep enough loads in flight
GROUP_ELEMENTS = PIECES * WORKGROUP_SIZE

_TYPE = re.compile(r"(\w+)|array<(\w+)>|array<atomic<([iu]32)>>")
_SIGNATURE = re.compile(r"\((.*?),?\)->(.+)")
_PARAMETER = re.compile(r"([A-Za-z]\w*):(.+)")
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_SHARED = re.compile(r"\bvar\s*<\s*workgroup\s*>\s*\w+\s*:([^;]+);")
_SCALARS = ("f32", "i32", "u32", "f64", "i64", "u64", "bool")


class Declaration(NamedTuple):
    name: str
    type: str
    scalar: str  # the type, or that of its elements

    @property
    def is_array(self) -> bool:
        return self.type != self.scalar

    @property
    def stored(self) -> str:
        """The type of an element in memory, where WGSL allows no bool."""
        return "u32" if self.scalar == "bool" else self.scalar


def _declaration(name: str, type: str) -> Declaration:
    match = _TYPE.fullmatch(type)
    if not match or (scalar := match[1] or match[2] or match[3]) not in _SCALARS:
        raise ValueError(f"kernel: {name} has the type {type!r}; the types are {', '.join(_SCALARS)} and their arrays")
    return Declaration(name, type, scalar)


class Source:
    """A user's WGSL and its signature: an elementwise function, or with an array as its result a whole shader."""

    def __init__(self, signature: str, text: str) -> None:
        match = _SIGNATURE.fullmatch(re.sub(r"\s*([^\w\s])\s*", r"\1", signature.strip()))
        parts = [_PARAMETER.fullmatch(part) for part in match[1].split(",")] if match and match[1] else []
        if not match or not all(parts):
            raise ValueError(f"kernel: a signature is like '(x: f32, n: i32) -> f32', not {signature!r}")
        self.inputs = [_declaration(part[1], part[2]) for part in parts if part]
        self.output, self.text = _declaration("out", match[2]), text.removeprefix("\ufeff")  # as read from a file
        self.is_whole = self.output.is_array
        self._code = _COMMENT.sub(" ", self.text)
        self._validate()

    def _validate(self) -> None:
        names = [self.output.name] * self.is_whole
        for name, type, scalar in self.inputs:
            if name in names:
                raise ValueError(f"kernel: the name {name} is used twice; in a whole shader, out is the result")
            if type != scalar and not self.is_whole:
                raise ValueError(f"kernel: {name} is an array, which only a kernel whose result is an array can take")
            if "atomic" in type:
                raise ValueError(f"kernel: {name} is read-only, so it cannot be atomic")
            names.append(name)
        if self.is_whole and any(declared.scalar == "bool" for declared in (*self.inputs, self.output)):
            raise ValueError("kernel: WGSL cannot keep a bool in memory; declare it as u32 in a whole shader")
        if re.search(r"@\s*binding\b", self._code):
            raise ValueError("kernel: leave out the @binding declarations, which are made from the signature")

    def module(self, rank: int) -> str:
        """Return the module. An elementwise one has the usual header, its size, `rank` sides and the strides."""
        if self.is_whole:
            lines = [self.text, _binding(1, "out", self.output.type)]
            lines += [_binding(place, name, type) for place, (name, type, _) in enumerate(self.inputs, 2)]
            return "\n".join(lines) + "\n"
        arguments = ", ".join(f"{name}: {type}" for name, type, _ in self.inputs)
        opening, closing = ("{", "}") if re.search(r"\breturn\b", self._code) else ("{ return", "; }")
        head = f"fn sr_function({arguments}) -> {self.output.type} {opening}"
        return "\n".join([head, self.text, closing, *self._element(rank), *_entry()]) + "\n"

    def with_limit(self, shared_bytes: int) -> str:
        """Return a whole shader's module, such that the compiler refuses more workgroup memory than this.

        wgpu does not check that itself, and a driver may do anything with it.
        """
        # A size that may be overridden is allowed in no structure.
        types = [] if re.search(r"\boverride\b", self._code) else _SHARED.findall(self._code)
        members = "".join(f"m{number}: {type}, " for number, type in enumerate(types))
        limit = f"struct SrShared {{ {members}}} struct SrRoom {{ @size({shared_bytes}) sr_shared: SrShared }}\n"
        return self.module(0) + limit * bool(types)

    def _element(self, rank: int) -> list[str]:
        """Return the bindings, and the function that computes one element of the result."""
        strides = [f"stride{k}_{axis}" for k in range(len(self.inputs)) for axis in range(rank)]
        names = ["zero", "first", "count", "size", *(f"side{axis}" for axis in range(rank)), *strides]
        fields = ", ".join(f"{name}: u32" for name in names)
        lines = [f"struct SrParams {{ {fields} }}", "@group(0) @binding(0) var<uniform> sr_params: SrParams;"]
        lines.append(_binding(1, "sr_out", f"array<{self.output.stored}>"))
        lines += [_binding(k + 2, f"sr_in{k}", f"array<{each.stored}>") for k, each in enumerate(self.inputs)]
        lines += [
            f"fn sr_element(index: u32) -> {self.output.stored} {{",
            "  var rest = min(index, sr_params.size - 1u);",
        ]
        for axis in reversed(range(1, rank)):
            lines.append(f"  let at{axis} = rest % sr_params.side{axis}; rest /= sr_params.side{axis};")
        loads = []
        for k, each in enumerate(self.inputs):
            terms = [f"{f'at{axis}' if axis else 'rest'} * sr_params.stride{k}_{axis}" for axis in range(rank)]
            loads.append(f"{each.type}(sr_in{k}[{' + '.join(terms)}])")
        return [*lines, f"  return {self.output.stored}(sr_function({', '.join(loads)}));", "}"]

    def error(self, diagnostic: str) -> SyntaxError:
        """Restate a complaint about the module as one about the user's text."""
        lines, skipped = self.text.split("\n"), 0 if self.is_whole else 1
        headline = re.search(r"(?:parsing|validation|:\d+:\d+) error: (.*)", diagnostic)
        notes = re.findall(r"^ *= (.*)", diagnostic, re.MULTILINE)
        message = "kernel: " + ("; ".join([headline[1], *notes]) if headline else " ".join(diagnostic.split()))
        is_mistyped = "'sr_function'" in message and "declared return type" in message  # wgpu names neither type
        if is_mistyped or ("missing return" in message and not self.is_whole):
            message = f"kernel: every path through the source must return {self.output.type}, as the signature says"
        sizes = re.search(r"at least [\w' ]*?\(?(\d+).*@size\((\d+)\)", diagnostic, re.DOTALL)
        if "sr_shared" in diagnostic and sizes:
            used, most = map(int, sizes.groups())
            message = f"kernel: the workgroup variables take {used:,} bytes, and the device has {most:,}"
        for number, column, width in reversed(_marks(diagnostic)):
            number -= skipped
            if skipped and number == len(lines) + 1:  # the text ended too soon
                number = len(self.text.rstrip().split("\n"))
                column, width = len(lines[number - 1]) + 1, 1
            if 1 <= number <= len(lines):
                shown = lines[number - 1].expandtabs(4)  # as the compiler shows it
                return SyntaxError(message, ("<kernel>", number, column, shown, number, column + width))
        return SyntaxError(message)


def _binding(place: int, name: str, type: str) -> str:
    return f"@group(0) @binding({place}) var<storage, {'read_write' if place == 1 else 'read'}> {name}: {type};"


def _entry() -> list[str]:
    steps = [f"first + {piece * WORKGROUP_SIZE}u" for piece in range(PIECES)]
    return [
        f"@compute @workgroup_size({WORKGROUP_SIZE})",
        "fn main(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u,",
        "        @builtin(local_invocation_index) thread: u32) {",
        f"  let first = sr_params.first + (group.y * groups.x + group.x) * {GROUP_ELEMENTS}u + thread;",
        *(f"  let value{piece} = sr_element({at});" for piece, at in enumerate(steps)),
        *(f"  if ({at} < sr_params.size) {{ sr_out[{at}] = value{piece}; }}" for piece, at in enumerate(steps)),
        "}",
    ]


def _marks(diagnostic: str) -> list[tuple[int, int, int]]:
    """Return the line, column and width of each run of carets that starts a span, the most telling last."""
    if found := re.search(r":(\d+):(\d+) error: .*?\n *(\^+)", diagnostic, re.DOTALL):  # as Chromium words it
        return [(int(found[1]), int(found[2]), len(found[3]))]
    rows = re.findall(r"^ *(\d*) │(.*)", diagnostic, re.MULTILINE)
    # Spans of several lines are drawn in a margin, two characters wide for each level of their nesting.
    margin = max((len(drawn) for _, row in rows for drawn in re.findall(r"^(?: [│╭╰ ])*? [╭╰]", row)), default=0) + 1
    marks, number = [], 0
    for label, row in rows:
        if label:
            number = int(label)
        elif (carets := re.search(r"\^+", row)) and "╰" not in row:
            marks.append((number, carets.start() - margin + 1, len(carets[0])))
    return marks
