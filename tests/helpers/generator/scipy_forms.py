"""Lines of random programs that call `shaderray.scipy`, in the manner of `libraries.py`."""

from generator.forms import parted
from generator.libraries import Libraries

# `x` and `y` are pictures, and `axis` is any of their axes. Between them these run every loop of `special`.
_FORMS = parted("""
    ~scipy.special.gamma({x} / 2 + 0.25)   ~scipy.special.digamma({x} + 0.25)   ~scipy.special.ndtri({x} / 32 + 0.5)
    ~scipy.special.erfcx(abs({x}))   ~scipy.special.log_ndtr({x})   ~scipy.special.j1({x})   ~scipy.special.i0e({x})
    ~scipy.special.gammainc(abs({x}) + 0.5, abs({y}))   ~scipy.special.gammaincc({x} + 2000, {y} * 8 + 2000)
    ~scipy.special.betainc(abs({x}) + 0.5, abs({y}) + 0.5, {x} / 32 + 0.5)   ~scipy.special.jv(abs({x}) / 2, abs({y}))
    ~scipy.special.kve({x} / 8, abs({y}) + 1)   ~scipy.special.polygamma({y} * 0 + 2, abs({x}) + 1).astype('f4')
    ~scipy.special.yv(2, abs({x}) + 1)   ~scipy.special.kv(3, abs({x}) + 1)   ~scipy.special.iv(1, {x} / 4)
    ~scipy.special.poch(abs({x}) + 0.5, {y} % 3 / 2)
    ~abs(scipy.special.erf({x} / 4 + {y} / 8 * 1j))   ~scipy.fft.dct({x}, axis={axis}, norm='ortho')
    xp.rint(scipy.fft.idstn(scipy.fft.dstn({x}, axes=(1, 2)), axes=(1, 2)))
    scipy.ndimage.correlate1d({x}, [1, -2, 3], {axis}, mode={edge})   ~scipy.ndimage.uniform_filter({x}, 3, mode={edge})
    scipy.ndimage.maximum_filter({x}, (1, 3, 2, 1), mode={edge})   scipy.ndimage.median_filter({x}, (1, 3, 3, 1))
    ~scipy.ndimage.gaussian_filter({x}, (0, 1, 0.5, 0), mode={edge})   scipy.ndimage.label({x}[0, ..., 0] > 0)[0]
    scipy.ndimage.binary_erosion({x}[0] > -2)   ~scipy.ndimage.shift({x}[0, ..., 0], (0.5, -1.25), mode='mirror')
    xp.rint(scipy.ndimage.distance_transform_edt({x}[0] > -6) ** 2)   scipy.ndimage.distance_transform_cdt({x}[0] > -6)
    scipy.ndimage.rank_filter({x}, 1, (1, 2, 3, 1), mode={edge})   scipy.ndimage.binary_fill_holes({x}[0, ..., 0] > -3)
    xp.rint(scipy.signal.fftconvolve({x}, {y}[:1, :3, :2, :1], 'same'))   ~scipy.signal.detrend({x}, 1)
    ~scipy.signal.lfilter([1, 0.5], [1, -0.5, 0.25], {x}, {axis}).astype('f4')
    ~scipy.signal.hilbert({x}, axis=2).imag.astype('f4')
    xp.rint((lambda m: scipy.linalg.lu_solve(scipy.linalg.lu_factor(m), m @ {square}))({dominant}[::-1]))
    xp.rint((lambda m: scipy.linalg.solve_triangular(m, xp.triu(m) @ {square}))({dominant}))
    scipy.sparse.csr_array(({square}.ravel(), ({lines}, {lines})), ({n}, {n})) @ {square}
    {square}[0] @ scipy.sparse.coo_array(({square}.ravel(), ({lines}, {lines})), ({n}, {n}))
""")


class SciPyForms(Libraries):
    def scipy(self, x, shape):
        edges = "reflect", "constant", "nearest", "mirror", "wrap"
        n = self.rng.choice((3, 12) if self.is_brief else (3, 12, 33, 70))
        blanks = {"edge": lambda: repr(self.rng.choice(edges)), "square": lambda: self.numbers(x, (n, n), "f4")}
        blanks["dominant"] = lambda: f"({blanks['square']()} + {16 * n} * xp.eye({n}, dtype='f4'))"
        blanks |= {"n": lambda: n, "lines": lambda: f"{blanks['square']()}.ravel().astype('i4') % {n}"}
        return self.called(_FORMS, self.pictures(x, shape) | blanks)
