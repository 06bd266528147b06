"""The lines of which `random_programs.py` makes its programs. They need not be valid: NumPy is the judge of that."""

from math import prod

import numpy as np

from support import DTYPES

_FOLDS = "add add add multiply maximum minimum fmax logical_or logical_xor bitwise_and bitwise_xor gcd".split()
_UNARY = (
    "-{x}", "~{x}", "{x} + s", "{x} * s", "s - {x}", "{x} * 2 + 1", "{x} > s", "{x} % 3", "{x} // 2", "xp.conj({x})",
    "xp.clip({x}, 0, 2)", "xp.zeros_like({x})", "{x}.copy()", "{x} << 1",
    "xp.rint(xp.exp(xp.log(xp.abs(exact({x}.real, 30).astype('f4')) + 1)))",
    "xp.rint(xp.tan(xp.arctan(exact({x}.real, 9).astype('f4'))))",
)  # fmt: skip
_BINARY = (
    "{x} + {y}", "{x} + {y}", "{x} - {y}", "exact({x}, 2000) * exact({y}, 2000)", "xp.maximum({x}, {y})", "{x} == {y}",
    "{x} < {y}", "{x} ^ {y}", "xp.where({x} != 0, {y}, {x})", "xp.gcd({x}, {y})",
)  # fmt: skip


def require(x, most=np.inf, terms=1):
    """Return `x`, or raise if it passes `most`, or if a sum of so many `terms` of it could be rounded."""
    kind = x.dtype.kind
    if kind in "fc" or most < np.inf:
        largest = float(np.abs(x if kind in "fc" else x.astype(float)).max(initial=0))
        if not largest <= most or (kind in "fc" and largest * terms > 2.0 ** min(np.finfo(x.dtype).nmant, 30)):
            raise OverflowError
    return x


def require_room(size):
    if size > 1 << 18:
        raise OverflowError


class Steps:
    """Each method returns the text of an expression or a statement, given an array's name and its shape."""

    def __init__(self, rng):
        self.rng, self.arrays, self.made = rng, {}, 10
        makers = [self.unary, self.binary, self.cast, self.view, self.rearrange, self.pad, self.gather, self.reduce]
        makers += [self.normalize, self.scan, self.sort, self.product, self.fft, self.crowd]
        self.writers = [self.assign, self.in_place, self.scatter]
        self.kinds = makers + self.writers
        # Uneven shares make the same few families meet again and again within one program.
        self.shares = [rng.choice((0.1, 1, 1, 4)) for _ in self.kinds]
        self.dropping = rng.choice((0.3, 0.8, 1))

    def draw(self, arrays):
        """Return the next lines of a program that holds `arrays`."""
        rng, self.arrays, names = self.rng, arrays, list(arrays)
        x = names[-1] if rng.random() < 0.6 else rng.choice(names)
        (kind,) = rng.choices(self.kinds, self.shares)
        lines = [kind(x, arrays[x].shape)]
        if kind not in self.writers:
            self.made += 1
            lines = [f"v{self.made} = xp.asarray({lines[0]})"]
            names.append(f"v{self.made}")
        if rng.random() < 0.15:
            lines.append(f"{rng.choice(('read', 'compute'))}({rng.choice(names)})")
        if len(names) > 2 and rng.random() < self.dropping:
            lines.append(f"del {rng.choice(names[:-1])}")
        return lines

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

    def converted(self, x, dtype):
        return (
            f"exact({x}.real, 2**30).astype('i4').astype('{dtype}')" if dtype.kind in "iu" else f"{x}.astype('{dtype}')"
        )

    def indices(self, size, shape):
        if self.rng.random() < 0.5:
            return f"xp.broadcast_to({self.converted(self.fitting(shape), np.dtype('i4'))} % {size}, {shape})"
        return f"(xp.arange({prod(shape)}).reshape({shape}) * {self.rng.choice((1, 3, 7))} + s) % {2 * size} - {size}"

    def unary(self, x, shape):
        return self.rng.choice(_UNARY).format(x=x)

    def binary(self, x, shape):
        return self.rng.choice(_BINARY).format(x=x, y=self.fitting(shape))

    def crowd(self, x, shape):
        """Read enough arrays in one expression to spend a kernel's bindings."""
        terms = (f"{self.like(x, shape)}" for _ in range(self.rng.randint(2, 6)))
        return " + ".join([x, *terms, *(f"xp.asarray([{k}], {x}.dtype)" for k in range(self.rng.randint(0, 16)))])

    def cast(self, x, shape):
        dtype = self.rng.choice(DTYPES)
        if self.arrays[x].dtype.kind in "iu" and dtype.kind in "iu" and self.rng.random() < 0.5:
            return f"{x}.copy().view('{dtype}')"
        return self.converted(x, dtype)

    def view(self, x, shape):
        order = self.rng.sample(range(len(shape)), len(shape))
        views = [f"{x}{self.part(shape)[0]}"] * 3 + [f"{x}.transpose({order})", f"{x}.T", f"{x}[..., None]"]
        views += [f"{x}.real", f"{x}.imag"] * (self.arrays[x].dtype.kind == "c")
        windows = f"xp.lib.stride_tricks.sliding_window_view({x}, 3, {self.axis(shape)})"
        return self.rng.choice([*views, f"xp.broadcast_to({x}, {(3, *shape)})", windows])

    def rearrange(self, x, shape):
        side, axis = self.rng.choice((1, 2, 3, 4, 16, *shape)), self.axis(shape)
        forms = [f"xp.reshape({x}, {new}, copy=True)" for new in ((side, -1), (-1, side), (2, -1, side), -1)]
        forms += [f"xp.tril({x})"] * (len(shape) > 1)  # of a vector, it would make a square
        return self.rng.choice([*forms, f"xp.roll({x}, 2, {axis})", f"xp.repeat({x}, 2, {axis})"])

    def pad(self, x, shape):
        widths = [(self.rng.choice((0, 0, 1, 4)), self.rng.choice((0, 0, 1, 3))) for _ in shape]
        require_room(prod(size + sum(pair) for size, pair in zip(shape, widths)))
        mode = self.rng.choice(("constant_values=s", "'constant'", "'edge'", "'reflect'", "'wrap'"))
        joined = f"xp.concatenate([{x}, xp.broadcast_to({self.fitting(shape)}, {shape})], {self.axis(shape)})"
        return self.rng.choice((f"xp.pad({x}, {widths}, {mode})", joined))

    def gather(self, x, shape):
        axis = self.axis(shape)
        along = f"xp.take_along_axis({x}, {self.indices(shape[axis], shape)}, {axis})"
        taken = f"xp.take({x}, {self.indices(shape[axis], (self.rng.choice((1, 3, shape[axis])),))}, {axis})"
        return self.rng.choice((along, taken))

    def terms(self, x, op, count):
        """Return `x`, made safe to fold in any order."""
        if op == "multiply":
            return f"xp.sign({x}.real)" if self.arrays[x].dtype.kind == "f" else f"({x} != 0).astype({x}.dtype)"
        return f"exact({x}, xp.inf, {count})" if op == "add" else x

    def folded(self, x, axes, keeps):
        op, count = self.rng.choice(_FOLDS), prod(self.arrays[x].shape[axis] for axis in axes)
        dtype = f"{x}.dtype" if op in ("add", "multiply") and self.rng.random() < 0.6 else None
        return f"xp.{op}.reduce({self.terms(x, op, count)}, {axes}, {dtype}, keepdims={keeps})"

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
        moved = self.rng.choice(_BINARY).format(x=x, y=self.folded(x, axes, True))
        return self.rng.choice(
            (moved, f"xp.max({moved}, {axes})", f"(lambda y: y + y.min({axes}, keepdims=True))({moved})")
        )

    def scan(self, x, shape):
        op, axis = self.rng.choice(_FOLDS[:-1]), self.axis(shape)
        return f"xp.{op}.accumulate({self.terms(x, op, shape[axis])}, {axis}, {self.rng.choice((None, f'{x}.dtype'))})"

    def sort(self, x, shape):
        axis = self.axis(shape)
        search = f"xp.searchsorted(xp.sort({self.like(x, (9,))}), {x})"
        return self.rng.choice((f"xp.sort({x}, {axis})", f"xp.argsort({x}, {axis}, stable=True)", search))

    def product(self, x, shape):
        inner, columns = shape[-1], self.rng.choice((1, 3, 4, 8, 20, 33, 64, 130))
        require_room(max(inner * columns, prod(shape) * columns // min(inner + 1, 32)))
        right = self.rng.choice(((inner,), (inner, columns), (inner, columns), (*shape[:-2], inner, columns)))
        other = f"exact(xp.broadcast_to({self.like(x, right)}, {right}), 8)"
        found = f"exact({x}, xp.inf, {16 * inner}) @ {other}"
        return self.rng.choice((found, f"xp.maximum({found}, s)", f"({found}) > 0", f"({found}).T + 1"))

    def fft(self, x, shape):
        """Twice transformed, an array is reversed, and so whole again."""
        axis = self.axis(shape)
        once = f"xp.fft.fft(exact({x}, 100).astype('{self.rng.choice(('c8', 'c8', 'c16'))}'), axis={axis})"
        return f"xp.rint(xp.fft.fft({once}, axis={axis}, norm='forward'))"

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
        count = self.rng.choice((1, 3, shape[0]))
        indices, value = self.indices(shape[0], (count,)), f"apart({self.like(x, (count, *shape[1:]))})"
        # NumPy's `at` misreads values that are left to broadcast.
        terms = f"exact(xp.broadcast_to({value}, {(count, *shape[1:])}), xp.inf, {2 * count})"
        added = f"xp.add.at(exact({x}, xp.inf, 2), apart({indices}), {terms})"
        return self.rng.choice((f"{x}[apart({indices})] = {value}", f"{x}[{x} > s] = 1", added))
