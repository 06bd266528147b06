"""Lines of random programs that call `linalg`, `nn`, `image` and `special`.

Their operands are loads of whole numbers up to 8. A form that begins with `~` is inexact: its result goes to
`estimate`, which compares it within a tolerance, and feeds no later line. The others are exact, or are whole numbers
but for an error far below a half, and are rounded.
"""

from math import prod

from generator.forms import parted
from generator.operands import Operands

# `a` and `b` are stacks of `n` by `n` matrices, and `r` has `n` rows. `d` is diagonally dominant, so its condition
# number is at most 3; `p` is such a matrix with its rows reversed, which makes elimination swap them.
_LINALG = parted("""
    xp.rint((lambda m: xp.linalg.solve(m, m @ {r}))({p}))   xp.rint((lambda m: xp.linalg.inv(m) @ (m @ {r}))({p}))
    ~xp.linalg.inv({p}) * (16 * {n}) ** 2   xp.rint(xp.linalg.det({a}[..., :3, :3]))   xp.linalg.slogdet({p})[0]
    ~xp.linalg.slogdet({d})[1]   xp.rint((lambda m: xp.linalg.cholesky(m @ m.mT))(xp.tril({d})))
    xp.rint(xp.matmul(*xp.linalg.qr({r})))   ~abs(xp.linalg.qr({p}, 'r'))   xp.linalg.matrix_power({a}, 3)
    xp.linalg.norm({r}, 1, (-2, -1))   xp.linalg.norm({r}, xp.inf, -1)   ~xp.linalg.norm({r}, axis=-2)
    ~xp.linalg.matrix_norm({a})   ~xp.linalg.vector_norm({r}, ord=3, axis=-1)   xp.linalg.trace({a} @ {b})
    xp.linalg.multi_dot([{a}[0], {b}[0], {r}[0]])   xp.linalg.cross({a}[..., :3], {b}[..., :3])
    xp.rint(xp.matmul(*xp.linalg.qr({tall})))   xp.rint(xp.matmul(*xp.linalg.qr({r}.mT, 'complete')))
    xp.rint((lambda m: xp.linalg.solve(m, m @ {r}))({p} + 0.5j * {a}).real)   ~xp.linalg.inv({long}) * 4096
    xp.rint(xp.matmul(*xp.linalg.qr({r} * (1 + 0.5j))).real)   ~xp.linalg.slogdet({d} + 0.5j * {a})[1]
    xp.rint((lambda m: xp.linalg.cholesky(m @ m.conj().mT))(xp.tril({d} + 1j * xp.tril({a}, -1))).imag)
""")

# Under `jit` the plain forms of these cannot wait to converge, so larger matrices make graphs too long for a sample.
_SPECTRAL = parted("""
    ~xp.linalg.svdvals({r})   ~xp.linalg.eigvalsh({a})   xp.rint((lambda m: xp.linalg.pinv(m) @ (m @ {r}))({p}))
    xp.rint((lambda m: xp.linalg.lstsq(m, m @ {r}[0])[0])(xp.concatenate([{d}[0], {a}[0]])))
    xp.rint((lambda w, v: v * w[..., None, :] @ v.mT)(*xp.linalg.eigh(xp.tril({a}))))   xp.linalg.matrix_rank({p})
    xp.rint((lambda u, w, v: u * w[..., None, :] @ v)(*xp.linalg.svd({r}, False)))   ~xp.linalg.norm({a}, 2, (1, 2))
    xp.rint((lambda w, v: v * w[..., None, :] @ v.conj().mT)(*xp.linalg.eigh({a} + 1j * {b})).imag)
    xp.rint((lambda m: xp.linalg.pinv(m) @ (m @ {r}))({p} + 0.5j * {a}).real)   ~xp.linalg.svdvals({a} + 1j * {b})
    ~xp.linalg.svdvals({tall})   xp.rint((lambda u, w, v: u * w[..., None, :] @ v)(*xp.linalg.svd({r}.mT, False)))
""")

# `x` and `y` are pictures with `c` channels. `kernel`, `depthwise` and `turned` are filters of the size `window`.
_LAYERS = parted("""
    nn.conv({x}, {kernel}, {slide})   nn.relu(nn.conv({x}, {kernel}, {slide}) + s)
    nn.conv({x}, {depthwise}, {slide}, groups={c})   nn.conv_transpose({x}, {turned}, stride={stride})
    nn.max_pool(nn.conv({x}, {kernel}, {slide}), (1, 2), stride=2, padding=[(0, 0), (0, 1)], dilation=1)
    nn.max_pool({x}, {window}, {slide})   nn.argmax_pool({x}, {window}, {slide})   ~nn.avg_pool({x}, {window}, {slide})
    nn.morphological_dilation({x}, {depthwise}[:, :, 0], {slide})   nn.space_to_depth({x}[:, :4, :4], 2)
    nn.relu6({x})   nn.leaky_relu({x}, 0.25)   ~nn.elu({x})   ~nn.gelu({x})   ~nn.silu({x})   ~nn.softplus({x})
    ~nn.sigmoid({x})   ~nn.softmax({x}, {axis})   ~nn.log_softmax({x}, {axis})   ~nn.batch_norm({x}, epsilon=0.25)
    ~nn.layer_norm({x}, {y}, axis={axis}, epsilon=0.25)   ~nn.layer_norm({x}, axis=(1, 2), epsilon=0.25)
    ~nn.attention({x} / 8, {y}, {x}, causal={flag})   ~nn.cross_entropy({x}, {y}[..., 0].astype('i4') % {c})
    ~nn.rms_norm({x}, {y}, axis={axis}, epsilon=0.25)
    nn.one_hot({x}[..., 0].astype('i4'), {c})   nn.top_k({x}, 2, axis=2)[0]   nn.top_k({x}, 1, axis={axis})[1]
    nn.gather_nd({x}[0], {y}[0, ..., :2].astype('i4') % 4)   nn.segment_sum({x}[0], {y}[0, :, 0, 0].astype('i4'), 3)
    {kernel}.reshape({c}, -1)[{x}[..., 0].astype('i4') % {c}]
    nn.scatter_nd({x}[0], {y}[0, :, 0, :1].astype('i4') % 4, {y}[0], combine='add')
""")

# `matrix` holds multiples of a quarter, so the places that it gives and their weights are exact.
_IMAGES = parted("""
    image.resize({x}, {size}, method='nearest')   ~image.resize({x}, {size}, method='bilinear')
    image.transform({x}, {matrix}, {size}, method='nearest', mode={mode}, fill_value=s)
    image.transform({x}, {matrix}, {size}, method='bilinear', mode={mode}, fill_value=s)
    ~image.rotate({x}, s + 0.5, mode={mode})
    ndimage.median_filter({x}, (1, *{window}, 2), mode='mirror')   ndimage.maximum_filter({x}, (1, *{window}, 1))
    ndimage.correlate1d({x}, [1, -2, 3], {axis}, mode='wrap')   ~ndimage.gaussian_filter({x}, 0.7, axes=(1, 2))
    ndimage.distance_transform_cdt({x} < 3, 'taxicab')   xp.rint(ndimage.distance_transform_edt({x} < 3) ** 2)
""")

_SPECIAL = parted("""
    ~special.erf({x} / 4)   ~special.erfc({x} / 4)   ~special.erfinv({x} / 16)   ~special.expit({x})
    ~special.gammaln(abs({x}) + 0.5)   ~special.logit({x} / 32 + 0.5)   ~special.ndtr({x} / 2)
    ~special.xlogy({x}, abs({y}) + 1)   ~special.logsumexp({x}, {axis})   ~special.softmax({x}, {axis})
    ~special.logsumexp({x}, {axis}, abs({y}) + 1)
""")

# None of these makes an error larger, next to the largest value.
_GENTLE_EPILOGUES = parted("{}   {}   {} * 2 + s   xp.maximum({}, -1)   {}.astype('f4').T   xp.pad({}.ravel(), (2, 1))")


class Libraries(Operands):
    """Each method returns an expression, given an array's name and its shape."""

    def numbers(self, x, shape, dtype):
        return self.tamed(x, self.load(x, shape, 1), dtype)

    def floating(self):
        """Shaders that emulate float64 are slow to compile."""
        return "f8" if self.rng.random() < (0.03 if self.is_brief else 0.2) else "f4"

    def called(self, forms, blanks):
        form = self.rng.choice(forms)
        text = self.completed(form.removeprefix("~"), blanks)
        if form.startswith("~"):
            return f"estimate({self.rng.choice(_GENTLE_EPILOGUES).format(f'({text})')})"
        return f"loose({text})"

    def linalg(self, x, shape):
        sizes = (3, 3, 4, 4, 5, 12) if self.is_brief else (3, 3, 4, 4, 5, 8, 12, 33, 70)  # a thread, a panel, several
        n, dtype = self.rng.choice(sizes), self.floating()
        batch = self.rng.choice((1, 2, 4, min(prod(shape), 20000) // n**2 + 1))

        def matrices(columns=n):
            return self.numbers(x, (batch, n, columns), dtype)

        def dominant():
            return f"({matrices()} + {16 * n} * xp.eye({n}, dtype='{dtype}'))"

        blanks = {"n": lambda: n, "a": matrices, "b": matrices, "d": dominant, "p": lambda: f"{dominant()}[:, ::-1]"}
        blanks["r"] = lambda: matrices(self.rng.choice((1, 3, 4, 8)))
        blanks["tall"] = lambda: self.numbers(x, (self.rng.choice((40, 1100)), 3), dtype)
        blanks["long"] = lambda: f"({self.numbers(x, (4100, 4, 4), dtype)} + 64 * xp.eye(4, dtype='{dtype}'))"
        return self.called(_LINALG + _SPECTRAL * (not self.is_jitted or n <= 5), blanks)

    def pictures(self, x, shape):
        """Return the blanks of the forms that take pictures."""
        rng, dtype, is_large = self.rng, self.floating(), prod(shape) >= 1 << 14
        sides, c = ((32, 33), rng.choice((8, 9))) if is_large else ((5, 6, 8, 9), rng.choice((2, 3, 4, 4, 8)))
        shape = (2 if is_large else rng.randint(1, 2), *rng.choices(sides, k=2), c)
        window, outputs = (rng.randint(1, 3), rng.randint(1, 3)), rng.choice((1, 3, 4, 8, 16))
        padding = [(rng.randrange(taps), rng.randrange(taps)) for taps in window]
        quarters = [k / 4 for k in (-4, -1, 0, 0, 2, 3, 4, 4)]
        return {
            "x": lambda: self.numbers(x, shape, dtype),
            "y": lambda: self.numbers(x, shape, dtype),
            "kernel": lambda: self.numbers(x, (*window, c, outputs), dtype),
            "turned": lambda: self.numbers(x, (*window, outputs, c), dtype),
            "depthwise": lambda: self.numbers(x, (*window, 1, c), dtype),
            "c": lambda: c,
            "window": lambda: window,
            "stride": lambda: rng.randint(1, 3),
            "slide": lambda: f"stride={rng.randint(1, 2)}, padding={padding}, dilation={rng.choice((1, 1, 2))}",
            "axis": lambda: self.axis(shape),
            "flag": lambda: rng.random() < 0.5,
            "size": lambda: tuple(rng.choices((1, 3, 4, 8, 16, *sides, 2 * sides[0]), k=2)),
            "matrix": lambda: [*([*rng.choices(quarters, k=2), rng.randint(-6, 18) / 2] for _ in "xy"), [0, 0, 1]],
            "mode": lambda: repr(rng.choice(("constant", "edge", "symmetric", "wrap"))),
        }

    def nn(self, x, shape):
        return self.called(_LAYERS, self.pictures(x, shape))

    def image(self, x, shape):
        return self.called(_IMAGES, self.pictures(x, shape))

    def special(self, x, shape):
        return self.called(_SPECIAL, self.pictures(x, shape))
