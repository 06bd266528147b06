"""The lines of which `programs.py` makes its programs. They need not be valid: NumPy is the judge of that."""

from math import prod
from typing import NamedTuple

import numpy as np

from generator import forms
from generator.guards import require
from generator.loops import Loops
from generator.operands import resized
from generator.scipy_forms import SciPyForms
from support import DTYPES

_IN_ORDER = ", order='C'"


class Line(NamedTuple):
    text: str
    made: str | None  # the name that it binds; such a line changes no array that was there before
    is_refusable: bool  # whether we must refuse it if NumPy does


class Steps(SciPyForms, Loops):
    """Each method returns the text of an expression or a statement, given an array's name and its shape."""

    def __init__(self, rng, room, is_signed, is_jitted, is_brief):
        super().__init__(rng, room, is_jitted, is_brief)
        self.made = 10
        self.unary_forms = forms.UNARY + forms.SIGNED * is_signed
        self.write_forms = forms.WRITES[: -1 if is_jitted else None]
        # These leave their results in NumPy's memory order, on which it depends whether a reshape is a view.
        self.ordered = [self.unary, self.binary, self.cast, self.view, self.view, self.crowd]
        self.batchable = [self.unary, self.binary, self.rearrange, self.pad, self.gather, self.reduce, self.normalize]
        self.batchable += [self.scan, self.sort, self.product, self.fft]
        self.writers = [self.assign, self.in_place, self.scatter, self.write, self.loop, self.fused_write, self.sweep]
        self.libraries = [self.linalg, self.nn, self.image, self.special, self.scipy]
        self.refusable = [*self.ordered, *self.batchable, *self.writers[:4], self.statistic, self.batch]
        self.refusable += [] if is_jitted else [self.select]
        # Uneven shares make the same few families meet again and again within one program.
        kinds = self.kinds()
        self.shares = {kind: share * rng.choice((0.1, 1, 1, 4)) for kind, share in kinds.items()}
        self.dropping = 0 if is_brief else rng.choice((0.3, 0.8, 1))

    def kinds(self):
        """Return the kinds of lines, and their average shares."""
        dense = {self.fused: 16, self.fused_write: 4, self.chain: 0.4}
        libraries = {self.linalg: 0.8, self.nn: 2, self.image: 0.5, self.special: 0.5}  # each needs several shaders
        libraries[self.scipy] = 0.8
        dense |= {kind: share / (2 if self.is_brief else 1) for kind, share in libraries.items()}
        dense |= {} if self.is_jitted else {self.sweep: 16 if self.is_brief else 4}
        if self.is_brief:
            return dense
        return dict.fromkeys(self.refusable, 1) | {self.view: 2, self.loop: 0.2, self.changing: 1.5} | dense

    def draw(self, arrays):
        """Return the next line of a program that holds `arrays`."""
        rng, self.arrays, self.is_fusing, names = self.rng, arrays, False, list(arrays)
        is_latest = rng.random() < (0.3 if self.is_brief else 0.6) and arrays[names[-1]].size > 1
        x = names[-1] if is_latest else rng.choice(names)
        # A single load out of alignment keeps a whole kernel from loading vectors.
        self.grain = rng.choice((1, 16 // arrays[x].itemsize))
        (kind,) = rng.choices(list(self.shares), list(self.shares.values()))
        *statements, text = kind(x, arrays[x].shape).split("\n")
        if kind in self.writers or text.startswith("estimate"):
            return Line(text, None, kind in self.refusable)
        if kind in self.libraries:
            text = self.finished(text)
        self.made += 1
        binding = f"v{self.made} = xp.asarray({text}{'' if kind in self.ordered else _IN_ORDER})"
        return Line("\n".join([*statements, binding]), f"v{self.made}", kind in self.refusable)

    def aftermath(self, names):
        """Return lines that read, compute or drop some of the arrays."""
        rng, lines = self.rng, []
        if rng.random() < 0.15 and not self.is_brief:
            lines.append(f"{rng.choice(('read', 'compute'))}({rng.choice(names)})")
        if len(names) > 2 and rng.random() < self.dropping:
            lines.append(f"del {rng.choice(names[:-1])}")
        return lines

    def finished(self, text):
        """Add an epilogue. The result is a copy, as it depends on memory order whether it would be a view."""
        return f"{self.rng.choice(forms.EPILOGUES).format(f'({text})')}.copy()"

    def fused(self, x, shape):
        shape = self.rounded(shape)
        require(prod(shape) <= self.room)
        return self.fed(x, shape, self.load(x, shape, self.rng.choice((1, 1, 1, 2) if self.is_brief else (1, 1, 2, 3))))

    def sweep(self, x, shape):
        """As `fused`, for a seam at each class of alignment. That costs few shaders, as they do not depend on it."""
        x = self.rng.choice((x, max(self.arrays, key=lambda name: self.arrays[name].real.itemsize)))
        shape, self.grain = self.rounded(self.arrays[x].shape), self.rng.choice((1, 16, 16))
        require(prod(shape) <= 1 << 16)
        blanks = dict.fromkeys("ab", lambda: self.stretch(x, shape))
        blanks |= {"n": lambda: shape[-1], "rest": lambda: "(0, 0), " * (len(shape) - 1)}
        load = self.completed(self.rng.choice(forms.SWEPT), blanks)
        seams = [k for unit in (1, 2, 4, 8) if (k := unit * self.rng.randrange(1, 16 // unit, 2) % shape[-1])]
        return f"for k in {seams}: read({self.fed(x, shape, load)})"

    def fed(self, x, shape, load):
        """Feed a load of `x`, perhaps in another width, to some family of kernel, and that to an epilogue."""
        dtype = self.arrays[x].dtype
        if self.rng.random() < (0.5 if self.is_brief else 0.35):
            return self.finished(load)
        if self.rng.random() < 0.3:
            dtype = np.dtype(self.rng.choice("? u1 i2 f2 i4 f4 f4 i8".split()))
            load = self.converted(load, dtype)
        self.arrays, self.is_fusing = self.arrays | {"t": np.broadcast_to(np.zeros((), dtype), shape)}, True
        families = [self.unary, self.binary, self.transpose, self.scan, self.search, self.normalize, self.sort]
        families += [self.reduce, self.product] * 2 + [self.gather] + [self.statistic] * (not self.is_brief)
        families += [self.fft] * (max(shape) <= 4096 or not self.is_brief)  # a longer one takes many shaders
        return self.finished(f"(lambda t: {self.rng.choice(families)('t', shape)})({load})")

    def fused_write(self, x, shape):
        self.is_fusing = True
        if self.rng.random() < 0.6:
            return self.rng.choice((self.assign, self.in_place, self.scatter, self.scatter, self.write))(x, shape)
        axis = self.axis(shape)
        length = shape[axis] // 4 * 4 or shape[axis]
        start = self.rng.choice((0, self.rng.randint(0, shape[axis] - length)))
        load = self.load(self.rng.choice(list(self.arrays)), resized(shape, axis, length), 2)
        target = f"{x}[{':, ' * axis}{start}:{start + length}]"
        return f"{target} {self.rng.choice(('=', '+='))} apart({self.converted(load, self.arrays[x].dtype)})"

    def transpose(self, x, shape):
        side = self.rng.choice([k for k in (1, 4, 16, 32, 48, 64, 128) if prod(shape) % k == 0][-3:])
        return self.rng.choice((f"{x}.T", f"{x}.reshape(-1, {side}).T"))

    def search(self, x, shape):
        return self.filled(forms.SEARCHING, x, shape)

    def unary(self, x, shape):
        return self.filled(self.unary_forms, x, shape)

    def binary(self, x, shape):
        return self.filled(forms.BINARY, x, shape)

    def crowd(self, x, shape):
        """Read enough arrays in one expression to spend a kernel's bindings."""
        terms = (f"{self.like(x, shape)}" for _ in range(self.rng.randint(2, 6)))
        return " + ".join([x, *terms, *(f"xp.asarray([{k}], {x}.dtype)" for k in range(self.rng.randint(0, 16)))])

    def cast(self, x, shape):
        old, new = self.arrays[x].dtype, self.rng.choice(DTYPES)
        if old.kind in "biu" and new.kind in "iu":
            shared = x if new.itemsize <= old.itemsize else f"{x}.copy()"  # a wider view might not be aligned
            return self.rng.choice((f"{shared}.view('{new}')", f"{x}.astype('{new}')")[old.kind == "b" :])
        return self.converted(x, new)

    def view(self, x, shape):
        order, side = self.rng.sample(range(len(shape)), len(shape)), self.rng.choice((1, 2, 4, *shape))
        views = [f"{x}{self.part(shape)[0]}"] * 5 + [f"{x}.transpose({order})", f"{x}.T", f"{x}[..., None]"]
        views += [f"{x}.reshape({side}, -1)", f"{x}.reshape(-1, {side})", f"{x}.ravel()", f"xp.diagonal({x}, 1)"]
        views += [f"{x}.real", f"{x}.imag", f"{x}.view({x}.real.dtype)"] * (self.arrays[x].dtype.kind == "c")
        windows = f"xp.lib.stride_tricks.sliding_window_view({x}, 3, {self.axis(shape)})"
        return self.rng.choice([*views, f"xp.broadcast_to({x}, {(3, *shape)})", windows])

    def rearrange(self, x, shape):
        side = self.rng.choice((1, 2, 3, 4, 16, *shape))
        reshapes = [f"xp.reshape({x}, {new}, copy=True)" for new in ((side, -1), (-1, side), (2, -1, side), -1)]
        return self.filled(reshapes * 2 + forms.REARRANGING, x, shape)

    def pad(self, x, shape):
        widths = [(self.rng.choice((0, 0, 1, 4)), self.rng.choice((0, 0, 1, 3))) for _ in shape]
        require(prod(size + sum(pair) for size, pair in zip(shape, widths)) <= self.room)
        mode = self.rng.choice(("constant_values=s", "'constant'", "'edge'", "'reflect'", "'symmetric'", "'wrap'"))
        joined = f"xp.concatenate([{x}, xp.broadcast_to({self.fitting(shape)}, {shape})], {self.axis(shape)})"
        return self.rng.choice((f"xp.pad({x}, {widths}, {mode})", joined))

    def gather(self, x, shape):
        axis = self.axis(shape)
        along = f"xp.take_along_axis({x}, {self.indices(shape[axis], shape)}, {axis})"
        return self.filled([along] * 3 + forms.GATHERING, x, shape)

    def folding(self, x, method, count, arguments):
        """Return a call of some ufunc's `method` on `count` terms of `x`, made safe to fold in any order."""
        op, kind = self.rng.choice(forms.FOLDS), self.arrays[x].dtype.kind
        dtype = f"{x}.dtype" if op in ("add", "multiply") and self.rng.random() < 0.6 else None
        if op == "multiply" and kind in "fc":
            x = f"xp.sign({x})" if kind == "f" else f"({x} != 0).astype({x}.dtype)"
        call = f"xp.{op}.{method}({f'summable({x}, {count})' if op == 'add' else x}, {arguments}, dtype={dtype})"
        return f"loose({call})" if op in ("maximum", "minimum", "fmax") else call

    def folded(self, x, axes, keeps):
        return self.folding(x, "reduce", prod(self.arrays[x].shape[axis] for axis in axes), f"{axes}, keepdims={keeps}")

    def reduce(self, x, shape):
        axes, keeps = self.axes(shape), self.rng.random() < 0.5
        one, other = self.folded(x, axes, keeps), self.folded(x, axes, keeps)
        place = f"xp.{self.rng.choice(('argmax', 'argmin'))}({x}, {axes[0]}, keepdims={keeps})"
        return self.rng.choice((one, one, f"{one} + {other}", f"{one} + {one}", f"{one} > s", place))

    def normalize(self, x, shape):
        """Broadcast reductions back, as a softmax does."""
        axes = self.axes(shape)
        moved = self.filled(forms.BINARY, x, shape, y=self.folded(x, axes, True))
        again = f"(lambda y: y + loose(y.min({axes}, keepdims=True)))({moved})"
        return self.rng.choice((moved, f"loose(xp.max({moved}, {axes}))", again))

    def scan(self, x, shape):
        axis = self.axis(shape)
        return self.folding(x, "accumulate", shape[axis], axis)

    def sort(self, x, shape):
        return self.filled(forms.SORTING, x, shape)

    def statistic(self, x, shape):
        return self.filled(forms.STATISTICS, x, shape)

    def select(self, x, shape):
        return self.filled(forms.SELECTING, x, shape)

    def product(self, x, shape):
        if self.rng.random() < 0.25:
            return f"loose({self.filled(forms.CONTRACTIONS, x, shape)})"
        inner, columns = shape[-1], self.rng.choice((1, 3, 4, 8, 20, 33, 64, 130))
        require(max(inner * columns, prod(shape) * columns // min(inner + 1, 32)) <= self.room)
        right = self.rng.choice(((inner,), (inner, columns), (inner, columns), (*shape[:-2], inner, columns)))
        guard = "finite" if self.arrays[x].dtype.kind == "c" else ""  # BLAS has its own ways with complex infinities
        found = f"loose(summable({guard}({x}), {16 * inner}) @ {guard}(small({self.whole(x, right)}, 8)))"
        return self.rng.choice((found, f"loose(xp.maximum({found}, s))", f"{found} > 0", f"{found}.T + 1"))

    def fft(self, x, shape):
        return f"loose(xp.rint({self.filled(forms.SPECTRA, x, shape)}))"

    def batch(self, x, shape):
        """Map an expression over the first axis."""
        require(len(shape) > 1 and 0 < shape[0] <= 33)
        self.arrays = self.arrays | {"row": self.arrays[x][0]}
        return f"each(lambda row: {self.rng.choice(self.batchable)('row', shape[1:])})({x})"

    def assign(self, x, shape):
        index, left = self.part(shape)
        return f"{x}{index} = {self.rng.choice(('s', f'apart({self.like(x, left)})', f'apart({self.own(x, left)})'))}"

    def own(self, x, shape):
        """Return another part of `x` itself, where one has that shape."""
        whole = self.arrays[x].shape
        return f"{x}[{', '.join([*['-1'] * (len(whole) - len(shape)), *self.cuts(whole, shape), '...'])}]"

    def cuts(self, whole, shape):
        return map(self.cut, whole[len(whole) - len(shape) :], shape)

    def in_place(self, x, shape):
        index, left = self.rng.choice((self.part(shape), ("", shape)))
        value = self.rng.choice(("s", self.like(x, left), self.fitting(left), self.own(x, left)))
        return f"{x}{index} {self.rng.choice(('+=', '+=', '-=', '^='))} {value}"

    def scatter(self, x, shape):
        require(self.arrays[x].flags.writeable)  # NumPy's `at` does not look
        count = self.rng.choice((1, 3, shape[0]))
        indices, rows = f"apart({self.indices(shape[0], (count,))})", (count, *shape[1:])
        # NumPy's `at` misreads values that are left to broadcast.
        added = f"xp.add.at(summable({x}, 2), {indices}, summable(apart({self.whole(x, rows)}), {2 * count}))"
        extremes = ("maximum", "minimum") * (self.arrays[x].dtype.kind in "biu")  # which zero wins is left open
        op = self.rng.choice(("bitwise_xor", "bitwise_and", "bitwise_or", *extremes))
        mixed = f"xp.{op}.at({x}, {indices}, apart({self.whole(x, rows)}))"
        # So many terms for so few places meet in workgroup memory first.
        few, size = f"apart({self.indices(min(shape[-1], 5), shape)})", prod(shape)
        row = f"[{'0, ' * (len(shape) - 1)}:]"
        crowded = f"xp.add.at(summable({x}, 2){row}, {few}, summable(apart({self.whole(x, shape)}), {2 * size}))"
        return self.rng.choice([f"{x}[{indices}] = apart({self.like(x, rows)})", added] * 2 + [mixed, crowded])

    def write(self, x, shape):
        return self.filled(self.write_forms, x, shape)

    def loop(self, x, shape):
        """Make more nodes than may be pending at once."""
        require(prod(shape) <= 1 << 15)
        turns = [self.filled(forms.TURNS, x, shape) for _ in range(2)]
        body = self.rng.sample([*turns, self.assign(x, shape), self.in_place(x, shape)], self.rng.randint(1, 2))
        return f"for i in range({self.rng.choice((5, 40, 70, 210))}): {'; '.join(body)}"


class ResizableSteps(Steps):
    """Lines that name no size, for a program whose inputs have other sizes in each run."""

    def kinds(self):
        self.writers.append(self.resizable_write)
        by_form = [self.unary, self.binary, self.sort, self.search, self.statistic, self.fft, self.write, self.changing]
        return dict.fromkeys(by_form, 1) | {self.resizable: 8, self.resizable_write: 2, self.chain: 0.2}

    def blanks(self, x, shape, axis):
        n = f"{x}.shape[{axis}]"
        return super().blanks(x, shape, axis) | {
            "n": lambda: n,
            "y": lambda: self.whole(x, shape),
            "z": lambda: self.whole(x, shape),
            "mask": lambda: f"({self.whole(x, shape)}.real > s)",
            "picks": lambda: f"((xp.arange({n} // 2 + 1) * 3 + s) % {n})",
        }

    def whole(self, x, shape):
        other = self.converted(f"xp.resize({self.rng.choice(list(self.arrays))}, {x}.shape)", self.arrays[x].dtype)
        moved = f"xp.pad({x}.ravel(), (2, 0))[:-2].reshape({x}.shape)"
        return self.rng.choice((f"xp.flip({x}).copy()", f"xp.roll({x}, 1, -1).copy()", other, moved))

    def resizable(self, x, shape):
        others = [forms.REARRANGING, forms.GATHERING, [f"loose({form})" for form in forms.CONTRACTIONS]]
        return f"({self.filled(self.rng.choice([forms.RESIZABLE] * 5 + others), x, shape)}).copy()"

    def resizable_write(self, x, shape):
        return self.filled(forms.RESIZABLE_WRITES, x, shape)
