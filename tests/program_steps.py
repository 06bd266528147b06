"""The lines of which `random_programs.py` makes its programs. They need not be valid: NumPy is the judge of that."""

from math import prod
from string import Formatter

import numpy as np

import program_forms as forms
from program_guards import require
from support import DTYPES

_IN_ORDER = ", order='C'"


class Steps:
    """Each method returns the text of an expression or a statement, given an array's name and its shape."""

    def __init__(self, rng, room, is_signed, is_jitted):
        self.rng, self.room, self.arrays, self.made = rng, room, {}, 10
        self.unary_forms = forms.UNARY + forms.SIGNED * is_signed
        self.write_forms = forms.WRITES[: -1 if is_jitted else None]
        # These leave their results in NumPy's memory order, on which it depends whether a reshape is a view.
        self.ordered = [self.unary, self.binary, self.cast, self.view, self.view, self.crowd]
        self.batchable = [self.unary, self.binary, self.rearrange, self.pad, self.gather, self.reduce, self.normalize]
        self.batchable += [self.scan, self.sort, self.product, self.fft]
        self.writers = [self.assign, self.in_place, self.scatter, self.write, self.loop]
        self.kinds = [*self.ordered, *self.batchable, *self.writers, self.statistic, self.batch]
        self.kinds += [] if is_jitted else [self.select]
        # Uneven shares make the same few families meet again and again within one program.
        self.shares = [rng.choice((0.1, 1, 1, 4)) / (4 if kind == self.loop else 1) for kind in self.kinds]
        self.dropping = rng.choice((0.3, 0.8, 1))

    def draw(self, arrays):
        """Return the next line of a program that holds `arrays`, and the name that it makes, if any."""
        rng, self.arrays, names = self.rng, arrays, list(arrays)
        x = names[-1] if rng.random() < 0.6 and arrays[names[-1]].size > 1 else rng.choice(names)
        (kind,) = rng.choices(self.kinds, self.shares)
        text = kind(x, arrays[x].shape)
        if kind in self.writers:
            return text, None
        self.made += 1
        return f"v{self.made} = xp.asarray({text}{'' if kind in self.ordered else _IN_ORDER})", f"v{self.made}"

    def aftermath(self, names):
        """Return lines that read, compute or drop some of the arrays."""
        rng, lines = self.rng, []
        if rng.random() < 0.15:
            lines.append(f"{rng.choice(('read', 'compute'))}({rng.choice(names)})")
        if len(names) > 2 and rng.random() < self.dropping:
            lines.append(f"del {rng.choice(names[:-1])}")
        return lines

    def filled(self, choices, x, shape, **given):
        """Return one of the forms, with its blanks filled in."""
        form, axis = self.rng.choice(choices), self.axis(shape) if shape else 0
        n, is_complex = shape[axis] if shape else 1, self.arrays[x].dtype.kind == "c"
        blanks = {
            "y": lambda: self.fitting(shape),
            "z": lambda: self.like(x, shape),
            "w": lambda: self.whole(x, shape),
            "mask": lambda: f"xp.broadcast_to({self.fitting(shape)}.real > {self.rng.choice('01s')}, {shape})",
            "axes": lambda: self.axes(shape),
            "picks": lambda: self.indices(n, (self.rng.choice((1, 3, n)),)),
            "c": lambda: f"finite(small({x}, 100)).astype('{self.rng.choice(('c8', 'c8', 'c16'))}')",
            "p": lambda: f"summable({f'finite({x})' if is_complex else x}, {16 * prod(shape)})",
            "q": lambda: f"finite(small({self.whole(x, shape)}, 8))",
        }
        used = {name for _, name, _, _ in Formatter().parse(form)} - set(given)
        drawn = {name: blank() for name, blank in blanks.items() if name in used}
        return form.format(x=x, axis=axis, n=n, **drawn, **given)

    def axis(self, shape):
        return self.rng.choice((len(shape) - 1, self.rng.randrange(len(shape))))

    def cut(self, size, length):
        """Return a slice that takes `length` of `size` elements."""
        step = self.rng.choice([1, 1, 1, -1] + [k for k in (2, -2, 3) if (length - 1) * abs(k) < size])
        reach = max(0, (length - 1) * abs(step) + 1)
        start = self.rng.choice((0, self.rng.randint(0, size - reach)))
        if step > 0 or not length:
            return f"{start}:{start + reach}:{abs(step)}"
        return f"{start + reach - 1}:{start - 1 if start else ''}:{step}"

    def part(self, shape):
        """Return a basic index, and the shape that it leaves."""
        items, left = [], []
        for size in shape:
            length = self.rng.choice((size, size, size, max(size - 1, 1), -(-size // 2), self.rng.randint(0, size), -1))
            items.append(str(self.rng.randrange(-size, size)) if length < 0 else self.cut(size, length))
            left += [length] * (length >= 0)
        return f"[{', '.join([*items, '...'])}]", tuple(left)

    def fitting(self, shape):
        """Return an operand that broadcasts to `shape`."""
        name, wanted = self.rng.choice(list(self.arrays)), [1 if self.rng.random() < 0.15 else n for n in shape]
        have, size = self.arrays[name].shape, prod(wanted)
        for turn, sides in (("", have), (".T", have[::-1])):
            if len(sides) == len(wanted) and all(side >= n for side, n in zip(sides, wanted)):
                return f"{name}{turn}[{', '.join([*map(self.cut, sides, wanted), '...'])}]"
        if size <= self.arrays[name].size:
            return f"{name}.flatten()[{self.cut(self.arrays[name].size, size)}].reshape({wanted})"
        return f"xp.resize({name}, {wanted}).copy()"

    def like(self, x, shape):
        """As `fitting`, and in the dtype of `x`."""
        return self.converted(self.fitting(shape), self.arrays[x].dtype)

    def whole(self, x, shape):
        """As `like`, and of that very shape."""
        return f"xp.broadcast_to({self.like(x, shape)}, {shape})"

    def converted(self, x, dtype):
        return f"castable({x}.real).astype('i4').astype('{dtype}')" if dtype.kind in "iu" else f"{x}.astype('{dtype}')"

    def indices(self, size, shape):
        require(size)
        if self.rng.random() < 0.5:
            return f"xp.broadcast_to({self.converted(self.fitting(shape), np.dtype('i4'))} % {size}, {shape})"
        return f"((xp.arange({prod(shape)}).reshape({shape}) * {self.rng.choice((1, 3, 7))} + s) % {2 * size} - {size})"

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

    def axes(self, shape):
        some = self.rng.sample(range(len(shape)), self.rng.randint(1, len(shape)))
        return self.rng.choice(((self.axis(shape),), tuple(sorted(some))))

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
        mixed = f"xp.bitwise_xor.at({x}, {indices}, apart({self.whole(x, rows)}))"
        return self.rng.choice([f"{x}[{indices}] = apart({self.like(x, rows)})", added] * 2 + [mixed])

    def write(self, x, shape):
        return self.filled(self.write_forms, x, shape)

    def loop(self, x, shape):
        """Make more nodes than may be pending at once."""
        require(prod(shape) <= 1 << 15)
        turns = [self.filled(forms.TURNS, x, shape) for _ in range(2)]
        body = self.rng.sample([*turns, self.assign(x, shape), self.in_place(x, shape)], self.rng.randint(1, 2))
        return f"for i in range({self.rng.choice((5, 40, 70, 210))}): {'; '.join(body)}"
