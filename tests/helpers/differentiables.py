"""Every public function outside `sr.nn` and `sr.image`: how to call it for a gradient, or why it has none."""

import io
import operator
import re

import numpy as np

import shaderray as sr

INDICES, MASK = np.array([2, 0, 2, -1]), np.array([[True, False, True, True]] * 3)
CASES = {}  # by public name, the calls of each: (function, the shapes of its inputs, their kinds, the range of values)


def public(name):
    return operator.attrgetter(name)(sr)


def case(names, *shapes, call=lambda f, *arrays: f(*arrays), kinds="fc", within=None):
    for name in names.split():
        function = public(name)
        entry = (lambda *arrays, f=function: call(f, *arrays)), shapes or [(3, 4)], kinds, within
        CASES.setdefault(name, []).append(entry)


def with_args(*args, **options):
    return lambda f, *arrays: f(*arrays, *args, **options)


def in_place(*args, **options):
    def call(f, x, *values):
        y = x * x
        f(y, *args, *values, **options)
        return y

    return call


def of_list(f, *arrays):
    return f(list(arrays))


def with_nan(*args, **options):
    return lambda f, x: f(x + np.where(np.eye(3, 4), np.nan, 0).astype(x.real.dtype), *args, **options)


def definite(a):
    return a + 8 * sr.eye(a.shape[-1], dtype=a.dtype)


def projectors(f, a, **options):
    """Eigenvectors have no definite sign or phase, but these products do."""
    values, vectors = f(a, **options)
    return values, vectors[..., None, :, :] * vectors[..., None, :].conj()


def singular_pairs(f, a, **options):
    u, s, vh = f(a, full_matrices=False, **options)
    return s, u[..., None] * vh[..., None, :, :]


def inputs_of(shapes, kind, within, dtype=np.float64, seed=0):
    rng = np.random.default_rng(seed)
    draws = [rng.uniform(*(within or (-2, 2)), (2, *shape)).astype(dtype) for shape in shapes]
    return [np.asarray(real + 1j * imag if kind == "c" else real) for real, imag in draws]


# Elementwise functions
case("absolute conjugate exp exp2 expm1 negative positive reciprocal sign square sin cos tan sinh cosh tanh sinc")
case("arctan arcsinh real imag angle rint round nan_to_num Array.conj Array.round")
case("sqrt log log2 log10 log1p arccosh", within=(1.1, 3), kinds="f")
case("arcsin arccos arctanh special.erfinv", within=(-0.95, 0.95), kinds="f")
case("sqrt log log2 log10 log1p arccosh arcsin arccos arctanh", kinds="c")
case("cbrt fabs floor ceil trunc fix modf frexp deg2rad radians rad2deg degrees", kinds="f")
case("sinc", within=(-0.1, 0.1))
case("special.erf special.erfc special.ndtr special.expit special.gammaln", kinds="f")
case("special.gammaln", within=(-9, 40), kinds="f")
case("special.erfcx special.log_ndtr special.gammasgn special.j0 special.j1 special.i0 special.i1", kinds="f")
case("special.erfcx special.i0e special.i1e special.rgamma", within=(-3, 40), kinds="f")
case("special.gamma special.rgamma special.loggamma special.digamma", within=(0.3, 4))
case("special.erf special.erfc special.erfcx special.ndtr special.log_ndtr", within=(-1, 1), kinds="c")
case("special.loggamma special.digamma", within=(-9, -0.2), kinds="c")
case("special.y0 special.y1 special.k0 special.k1 special.k0e special.k1e", within=(0.3, 6), kinds="f")
case("special.polygamma", call=lambda f, x: f([0, 1, 2, 3], x), within=(0.5, 6), kinds="f")
case("special.multigammaln", call=with_args(3), within=(1.5, 6), kinds="f")
case(
    "special.beta special.betaln special.poch special.gammainc special.gammaincc", (3,), (), within=(0.5, 4), kinds="f"
)
case("special.jv special.jve special.yv special.yve", (3,), (), within=(0.5, 4), kinds="f")
case("special.iv special.ive special.kv special.kve", (3,), (), within=(0.5, 4), kinds="f")
case("special.yn special.kn", (3,), call=lambda f, x: f([0, 1, 2], x), within=(0.5, 4), kinds="f")
case("special.gammaincinv special.gammainccinv", (3,), (), within=(0.3, 0.9), kinds="f")
case("special.betainc special.betaincc", (3,), (), (), within=(0.3, 0.9), kinds="f")
case("special.betaincinv special.betainccinv", (3,), (), (), within=(0.3, 0.9), kinds="f")
case("special.ndtri special.erfcinv", within=(0.05, 0.95), kinds="f")
case("special.logit special.entr", within=(0.05, 0.95), kinds="f")
case("special.rel_entr special.kl_div", (3, 4), (4,), within=(0.3, 2), kinds="f")
case("special.log1p special.expm1", within=(0.05, 0.95))
case("add subtract multiply divide maximum minimum fmax fmin", (3, 4), (3, 1))
case("remainder fmod floor_divide divmod hypot arctan2 copysign logaddexp logaddexp2", (3, 4), (4,), kinds="f")
case("nextafter", (4,), (4,), kinds="f")
case("heaviside", (3, 4), (4,), call=lambda f, x, y: f(x * MASK, y), kinds="f")
case("power float_power special.xlogy", (3, 4), (4,), within=(0.3, 2))
case("power", call=lambda f, x: [f(x, 2), f(x, 3), f(x, -1), f(x, 0), f(x, 7), f(x, -4), f(2, x)])
case("ldexp", call=with_args(INDICES), kinds="f")
case("clip Array.clip", (3, 4), (4,), (), call=lambda f, x, low, high: f(x, low - 1, high + 1), kinds="f")
case("ufunc.outer", (3,), (4,), call=lambda f, a, b: f(sr.multiply, a, b))
case("ufunc.reduce ufunc.accumulate", call=lambda f, x: [f(g, x, 1) for g in (sr.logaddexp, sr.subtract)], kinds="f")
case("ufunc.reduce ufunc.accumulate", call=lambda f, x: [f(g, x, 1) for g in (sr.maximum, sr.minimum, sr.fmax)])
case("ufunc.reduceat", call=lambda f, x: [f(g, x, [0, 3, 1], 1) for g in (sr.add, sr.multiply)])
for function in (sr.add, sr.multiply, sr.maximum):
    case("ufunc.at", (3, 4), (4, 4), call=lambda f, x, y, g=function: in_place(INDICES)(lambda *a: f(g, *a), x, y))

# Making and arranging arrays
case("array asarray ascontiguousarray asfortranarray copy atleast_1d atleast_2d atleast_3d diag diagflat diagonal")
case("flip fliplr flipud matrix_transpose ravel rot90 squeeze trace transpose permute_dims tril triu unstack")
case("Array.copy Array.diagonal Array.flatten Array.ravel Array.squeeze Array.trace Array.transpose")
case("linalg.diagonal linalg.matrix_transpose linalg.trace fft.fftshift fft.ifftshift")
case("asarray", (2,), (2,), call=lambda f, a, b: f([[a[0], 1], b]))
case("astype Array.astype", call=with_args(complex))
case("Array.view", call=lambda f, x: f(x, (x * 1j if x.dtype.kind == "f" else x.real).dtype))
case("Array.to_device", call=lambda f, x: f(x, x.device))
case("diag vander", (4,))
case("full", (4,), call=lambda f, x: f((3, 4), x))
case("full_like", (), call=lambda f, x: f(sr.zeros(3, x.dtype), x))
case("fromfunction", (), call=lambda f, x: f(lambda i, j: x * i + j, (2, 3)))
case("linspace logspace geomspace", (2,), (), call=with_args(5), within=(0.5, 2))
case("meshgrid", (3,), (2,))
case("broadcast_arrays", (3, 1), (4,))
case("broadcast_to", call=with_args((2, 3, 4)))
case("append", (3, 4), (2,))
case("concatenate stack block column_stack dstack hstack vstack", (3, 4), (3, 4), call=of_list)
case("concatenate", (3, 4), (1, 4), call=lambda f, a, b: f([a, b, a, b, b, a * a]))
case("array_split split hsplit vsplit dsplit", (2, 2, 4), call=with_args(2))
case("delete expand_dims roll tile repeat Array.repeat", call=with_args(2))
case("repeat", call=with_args([1, 0, 3], 0))
case("insert", (3, 4), (4,), call=lambda f, x, y: f(x, 1, y, 0))
case("moveaxis swapaxes Array.swapaxes", (2, 3, 4), call=with_args(0, 2))
case("reshape Array.reshape", call=lambda f, x: f(x.T, (2, 6)))
case("resize pad_to", call=with_args((4, 7)))
case("pad", call=lambda f, x: [f(x, (2, 5), mode) for mode in ("edge", "reflect", "symmetric", "wrap")])
case("pad", (3, 4), (), call=lambda f, x, fill: f(x, 2, constant_values=fill))
case("pad", call=lambda f, x: [f(x, (2, 5), mode) for mode in ("linear_ramp", "maximum", "mean", "median")], kinds="f")
case("pad", call=with_args((2, 5), "reflect", reflect_type="odd"))
case("asarray_chkfinite require")
case("rollaxis", call=with_args(1))
case("lib.stride_tricks.as_strided", (6,), call=lambda f, x: f(x, (4, 3), 2 * x.strides))
case("Array.getfield", call=lambda f, x: f(x, x.real.dtype))
case("Array.setfield", (3, 4), (4,), call=lambda f, x, y: in_place(dtype=x.real.dtype)(f, x, y.real))
case("Array.resize", call=in_place((2, 6)))
case("trim_zeros real_if_close")
case("lib.stride_tricks.sliding_window_view", call=with_args((2, 3)))
case("fill_diagonal Array.fill", (3, 4), (), call=in_place())

# Indexing
case("take Array.take gather", call=with_args(INDICES, 1))
case("take", (5,), (), call=lambda f, x, fill: f(x, [1, 9, 1], mode="fill", fill_value=fill))
case("gather", call=with_args([[0, 0], [3, 9], [1, 2]], 1, 1))
case("take_along_axis", call=with_args(np.array([[0, 0], [3, 1], [2, 2]]), 1))
case("place", (3, 4), (5,), call=in_place(MASK))
case("piecewise", call=with_args([MASK], [sr.sin, 2]))
case("put Array.put", (3, 4), (4,), call=in_place(INDICES))
case("put_along_axis", (3, 4), (3, 2), call=in_place(np.array([[0, 0], [3, 1], [2, 2]]), axis=1))
case("putmask", (3, 4), (5,), call=in_place(MASK))
case("copyto", (3, 4), (4,), call=in_place(where=MASK))
case("where", (3, 4), (4,), call=lambda f, a, b: f(MASK, a, b))
case("select", (3, 4), (4,), call=lambda f, a, b: f([MASK, ~MASK], [a, b]))
case("Array.choose", (3, 4), call=lambda f, x: f(sr.asarray(INDICES % 3), x))
case("choose", (3, 4), call=lambda f, x: f(INDICES % 3, x))
case("compress", call=lambda f, x: f(MASK[0], x, 1))
case("Array.compress", call=with_args(MASK[0], 1))
case("extract", call=lambda f, x: f(MASK, x))

# Reductions and statistics
for axis in (None, 0):
    case("sum prod max min minmax mean std var ptp cumsum cumprod median average", call=with_args(axis=axis))
    case("special.softmax special.log_softmax special.logsumexp", call=with_args(axis=axis))
    case("nansum nanprod nanmax nanmin nanmean nanstd nanvar nancumsum nancumprod nanmedian", call=with_nan(axis=axis))
case("amax amin Array.sum Array.prod Array.max Array.min Array.mean Array.std Array.var Array.cumsum Array.cumprod")
case("sum prod mean var", call=with_args(1, where=MASK))
case("cumulative_sum cumulative_prod", call=with_args(axis=1, include_initial=True))
case("apply_along_axis", call=lambda f, x: f(lambda row: row[1:] * row.sum(), 0, x))
case("apply_over_axes", call=lambda f, x: f(sr.prod, x, [0, 1]))
case("diff ediff1d cov corrcoef gradient trapezoid")
case("special.logsumexp", (3, 4), (4,), call=lambda f, a, b: f(a, 1, b, return_sign=True))
case("average", (3, 4), (4,), call=lambda f, x, w: f(x, 1, w), within=(0.5, 2))
case("cov", (3, 4), (4,), call=lambda f, x, w: f(x, aweights=w), within=(0.5, 2), kinds="f")
case("quantile percentile", (3, 4), (2,), call=lambda f, x, q: f(x, q, 1), within=(0.1, 0.9), kinds="f")
case("nanquantile nanpercentile", call=with_nan([0.3, 1], 1), kinds="f")
case("bincount", (4,), call=lambda f, w: [f(INDICES % 3, w), f(INDICES % 3, w, 50)], kinds="f")
case("histogram", (9,), (9,), call=lambda f, x, w: f(x, 3, weights=w, density=True), within=(1, 2), kinds="f")
case("histogram2d", (9,), (9,), (9,), call=lambda f, x, y, w: f(x, y, 2, weights=w), kinds="f")
case("histogramdd", (9, 2), (9,), call=lambda f, x, w: f(x, 2, weights=w)[0], kinds="f")
case("histogram_bin_edges", kinds="f")

# Sorting and sets
case("sort sort_complex unique unique_all unique_counts unique_inverse unique_values")
case("partition top_k", call=with_args(1))
case("Array.sort", call=in_place())
case("Array.partition", call=in_place(1))
case("union1d setdiff1d setxor1d", (4,), (3,))
case("intersect1d", (4,), call=lambda f, x: f(x, x[1:]))

# Products, signals and polynomials
case("matmul linalg.matmul dot Array.dot", (2, 3, 4), (4, 2))
case("matmul", (3, 1, 2, 4), (2, 4, 3))
case("matmul dot inner vecdot linalg.vecdot matvec", (3, 4), (4,))
case("vecmat", (3,), (2, 3, 4))
case("dot vdot outer linalg.outer cross linalg.cross", (3,), (3,))
case("kron", (2, 3), (2, 2))
case("tensordot linalg.tensordot", (2, 3, 4), (3, 4, 2))
case("einsum", (2, 3, 3), (3, 4), (4,), call=lambda f, *arrays: f("bii,ij,j->jb", *arrays))
case("convolve correlate", (7,), (3,), call=lambda f, a, b: [f(a, b, mode) for mode in ("full", "same", "valid")])
case("convolve", (40,), (21,))
case("gradient trapezoid", (4,), (4,), call=lambda f, y, x: f(y, x + sr.arange(4, dtype=x.dtype) * 5), kinds="f")
case("interp", (9,), (4,), (4,), call=lambda f, x, at, y: f(x * 2, at / 8 + sr.arange(-2, 2), y), kinds="f")
case("polyval", (3,), (4,))
case("polyfit", (6,), (6,), call=with_args(2))

# Transforms and linear algebra
for shape in ((3, 4), (2, 5)):
    case("fft.fft fft.ifft fft.fft2 fft.ifft2 fft.fftn fft.ifftn fft.irfft fft.irfft2 fft.irfftn fft.hfft", shape)
    case("fft.rfft fft.rfft2 fft.rfftn fft.ihfft", shape, kinds="f")
case("fft.fftfreq fft.rfftfreq", (), call=lambda f, d: f(5, d), kinds="f")
case("fft.fft fft.irfft", call=with_args(67, 0, "ortho"))
case("linalg.inv linalg.det linalg.slogdet linalg.cond", (2, 3, 3))
case("linalg.cond", (3, 3), call=with_args("fro"))
case("linalg.solve", (2, 3, 3), (3,))
case("linalg.solve", (3, 3), (2, 3, 2))
case("linalg.cholesky", (2, 3, 3), call=lambda f, a: [f(definite(a)), f(definite(a), upper=True)])
case("linalg.matrix_power", (3, 3), call=lambda f, a: [f(a, 3), f(a, -2)])
case("linalg.multi_dot", (2, 3), (3, 4), (4,), call=of_list)
case("linalg.tensorinv", (2, 2, 4))
case("linalg.tensorsolve", (2, 2, 4), (2, 2))
case("linalg.norm linalg.matrix_norm", call=lambda f, x: [f(x, ord=p) for p in ("fro", 1, -np.inf)])
case("linalg.norm linalg.matrix_norm", call=lambda f, x: [f(x, ord=p) for p in ("nuc", 2)])
case("linalg.vector_norm", call=lambda f, x: [f(x, axis=1, ord=p) for p in (2, 1, 3.5, np.inf)])
for shape in ((2, 4, 3), (3, 3), (2, 4)):
    case("linalg.qr linalg.svdvals linalg.pinv", shape)
    case("linalg.svd", shape, call=singular_pairs)
case("linalg.qr", (4, 3), call=with_args("r"))
case("linalg.svd", (3, 3), call=lambda f, a: singular_pairs(f, a, hermitian=True))
case("linalg.pinv", (3, 3), call=with_args(hermitian=True))
case("linalg.pinv", (4, 2), (2, 3), call=lambda f, a, b: f(a @ b, 1e-5))
case("linalg.lstsq", (5, 3), (5, 2))
case("linalg.eigvalsh linalg.eigvals", (2, 3, 3))
case("linalg.eigh linalg.eig", (2, 3, 3), call=projectors)
case("linalg.eigh", (3, 3), call=lambda f, a: projectors(f, a, UPLO="U"))

# The parameters of a distribution, and what is drawn from. The seed is the same at every call.
for owner in ("random.Generator", "random"):

    def seeded(call, is_method=owner != "random"):
        def draw(f, *arrays):
            sr.random.seed(0)
            return call((lambda *args: f(sr.random.default_rng(0), *args)) if is_method else f, *arrays)

        return draw

    case(f"{owner}.normal {owner}.uniform", (3,), (), call=seeded(lambda f, a, b: f(a, b + 9)), kinds="f")
    case(f"{owner}.exponential", call=seeded(with_args()), within=(1, 2), kinds="f")
    for name in ("gumbel", "laplace", "logistic", "lognormal", "wald"):
        case(f"{owner}.{name}", (3,), (), call=seeded(lambda f, a, b: f(a, b)), within=(1, 2), kinds="f")
    for name in ("pareto", "power", "rayleigh", "weibull"):
        case(f"{owner}.{name}", (3,), call=seeded(with_args()), within=(1, 2), kinds="f")
    case(f"{owner}.triangular", (3,), call=seeded(lambda f, x: f(-x, x, 3 * x)), within=(1, 2), kinds="f")
    case(f"{owner}.gamma", (3,), call=seeded(lambda f, scale: f(2, scale)), within=(1, 2), kinds="f")
    case(f"{owner}.vonmises", (3,), call=seeded(with_args(50)), within=(0, 1), kinds="f")
    case(f"{owner}.multivariate_normal", (2,), call=seeded(with_args([[2, 1], [1, 2]])), kinds="f")
    case(f"{owner}.choice", (5,), call=seeded(with_args(7)))
    case(f"{owner}.permutation", call=seeded(with_args()))
    case(f"{owner}.shuffle", call=seeded(in_place()))
case("random.Generator.permuted", call=lambda f, x: f(sr.random.default_rng(0), x, axis=1))

# Signals and polynomials
case("i0", (4,), within=(-3, 3), kinds="f")
case("i0", (4,), call=lambda f, x: f(x) / 1e9, within=(19, 24), kinds="f")
case("kaiser", (), call=lambda f, beta: f(5, beta), kinds="f")
case("spacing", kinds="f")
case("unwrap", call=with_args(period=1.5), kinds="f")
case("emath.sqrt emath.log emath.log2 emath.log10 emath.arccos emath.arcsin emath.arctanh", kinds="c")
case("emath.sqrt emath.log", kinds="f")
case("emath.logn emath.power", (3,), (3,), within=(1.5, 3))
case("polyadd polysub polymul polydiv", (4,), (2,), within=(1, 2))
case("poly polyder polyint roots", (3,))
case("poly1d poly1d.deriv poly1d.integ", (3,), (2,), call=lambda f, c, x: f(sr.poly1d(c))(x))
BASES = {
    "polynomial": "poly",
    "chebyshev": "cheb",
    "legendre": "leg",
    "laguerre": "lag",
    "hermite": "herm",
    "hermite_e": "herme",
}
for module, prefix in BASES.items():

    def of_basis(names, start=f"polynomial.{module}.{prefix}"):
        return " ".join(start + name for name in names.split())

    case(of_basis("add sub mul div val"), (3,), (2,), within=(1, 2))
    case(of_basis("mulx der int fromroots companion roots trim"), (3,), within=(1, 2))
    case(of_basis("pow vander"), (3,), call=with_args(2))
    case(of_basis("line"), (), ())
    case(of_basis("fit"), (4,), (4,), call=with_args(1))
    case(of_basis("val2d grid2d"), (2,), (2,), (2, 2))
    case(of_basis("val3d grid3d"), (1,), (1,), (1,), (2, 1, 2))
    case(of_basis("valnd"), (2, 2), (2, 2))
    case(of_basis("vander2d"), (2,), (2,), call=with_args([1, 2]))
    case(of_basis("vander3d"), (1,), (1,), (1,), call=with_args([1, 2, 1]))
    if prefix != "poly":
        case(f"{of_basis('2poly weight')} polynomial.{module}.poly2{prefix}", (3,), within=(-0.8, 0.8))
case("polynomial.polynomial.polyvalfromroots", (3,), (2,))
case("polynomial.chebyshev.chebinterpolate", (), call=lambda f, a: f(lambda x: sr.exp(a * x), 2))
case("polynomial.polyutils.trimseq polynomial.polyutils.getdomain", (3,))
case("polynomial.polyutils.as_series", (2,), (2,), call=of_list)
case("polynomial.polyutils.mapparms", (2,), (2,))
case("polynomial.polyutils.mapdomain", (3,), (2,), (2,))
case("polynomial.Legendre", (3,), (2,), call=lambda f, c, x: (f(c, [0, 3]).deriv() * f(c, [0, 3]).integ() + 1)(x))

WITHOUT_FLOAT_RESULT = """
    all any argmax argmin argpartition argsort argwhere allclose array_equal array_equiv bitwise_and bitwise_or
    bitwise_xor invert left_shift right_shift gcd lcm count_nonzero digitize equal not_equal greater greater_equal less
    less_equal flatnonzero nonzero isclose iscomplex isreal isfinite isinf isnan isneginf isposinf isin lexsort
    logical_and logical_not logical_or logical_xor nanargmax nanargmin searchsorted signbit linalg.matrix_rank
    diag_indices diag_indices_from tril_indices tril_indices_from triu_indices triu_indices_from indices ix_
    ravel_multi_index unravel_index random.randint random.Generator.integers Array.all Array.any Array.argmax
    Array.argmin Array.argpartition Array.argsort Array.nonzero Array.searchsorted
    bitwise_count packbits unpackbits mask_indices
""".split()
WHOLE_DRAWS = """
    binomial bytes geometric hypergeometric logseries multinomial multivariate_hypergeometric negative_binomial poisson
    random_integers zipf
""".split()
WITHOUT_FLOAT_RESULT += [f"{owner}.{name}" for owner in ("random", "random.Generator") for name in WHOLE_DRAWS]
WITHOUT_FLOAT_ARGUMENT = """
    bartlett blackman hamming hanning fromfile fromstring genfromtxt polynomial.chebyshev.chebpts1
    polynomial.chebyshev.chebpts2
    empty empty_like eye identity ones ones_like zeros zeros_like tri from_dlpack frombuffer fromiter load loadtxt
    random.rand random.randn random.random random.random_sample random.standard_normal random.Generator.random
    random.Generator.standard_normal random.Generator.standard_exponential random.Generator.standard_cauchy
    random.ranf random.sample random.standard_cauchy random.standard_exponential
""".split()
WITHOUT_FLOAT_ARGUMENT += [f"polynomial.{module}.{prefix}gauss" for module, prefix in BASES.items() if prefix != "poly"]
READING = """
    asnumpy Array.get format_float_positional format_float_scientific min_scalar_type
    Array.is_integer Array.item Array.tobytes Array.tofile Array.tolist array2string array_repr array_str save savetxt
    savez savez_compressed
""".split()
NOT_OF_VALUES = """
    Array.byteswap common_type get_array_module ufunc.resolve_dtypes
    Array Array.setflags DeviceError PerformanceWarning broadcast_shapes can_cast compute default_device devices
    einsum_path errstate explain export finfo free_memory geterr iinfo iscomplexobj isdtype isrealobj isscalar
    may_share_memory ndim profile random.Generator random.default_rng random.seed result_type seterr shape
    shares_memory size stats synchronize ufunc random.Generator.spawn random.get_state random.set_state
    random.get_bit_generator random.set_bit_generator
""".split()
# Classes that only call the functions above, with all their methods; and the assertions.
MADE_OF_OTHERS = re.compile(
    r"(polynomial\.(\w+\.)?[A-Z]\w+|random\.RandomState|broadcast|flatiter|ndenumerate|nditer|testing|typing)\b"
)
TRANSFORMS = "grad jit stop_gradient value_and_grad vjp vmap".split()
# What `vmap` refuses: shapes that depend on the data, work on the host, and random draws.
UNBATCHED = re.compile(
    r"unique|union|set|intersect|polyfit|(?<!from)roots|trim|_close|emath|linalg.eig(vals)?\b|random"
)
# These bases share their code with Chebyshev's, and the others have so many steps that they take seconds.
IN_FULL_ONLY = re.compile(
    r"i0|kaiser|polynomial\.(polynomial|legendre|laguerre|hermite|.*(3d|fit|roots))"
    r"|special\.(beta|gammainc|poch|[jyik][vn]|polygamma|multi|loggamma|digamma|rgamma|gamma$)"
)
REFUSED = {
    "vectorize": lambda x: sr.vectorize(abs)(x),
    "arange": lambda x: sr.arange(x, 5),
    "kernel": lambda x: sr.kernel("(x: f32) -> f32", "2.0 * x")(x),
}
# Draws that reject by their shapes, each with its number of parameters.
SHAPED = {"beta": 2, "chisquare": 1, "dirichlet": 1, "f": 2, "noncentral_chisquare": 2, "noncentral_f": 3}
SHAPED |= {"standard_gamma": 1, "standard_t": 1}
PICKLING = {"Array.dumps": lambda x: x.dumps(), "Array.dump": lambda x: x.dump(io.BytesIO())}
