"""A typical call of each public function that CuPy has too, the inputs of those calls, and the names left out.

A call has the name of its function. After a colon, a further word tells two calls of one function apart.
"""

from functools import cache

import numpy as np

SIDES = {"middling": 600, "large": 4000}  # of a matrix; a vector has as many elements as that
_SPECIAL = """
    erfcinv erfcx log_ndtr ndtri gamma rgamma gammasgn loggamma digamma j0 j1 y0 y1 i0 i1 i0e i1e k0 k1 k0e k1e"""


def inputs_of(side, dtype):
    """Return a function for each input, which makes it."""
    length, seeded = side * side, np.random.default_rng

    @cache
    def uniform(seed, *shape):
        return seeded(seed).random(shape, dtype)

    def integers(seed, stop):
        return (uniform(seed, length) * stop).astype(np.int64)

    def dominant(order):
        return uniform(4, order, order) - 0.5 + order**0.5 * np.eye(order, dtype=dtype)

    def symmetric(order):
        return dominant(order) + dominant(order).T

    makers = {
        "v": lambda: uniform(0, length),  # from 0 to 1
        "u": lambda: uniform(1, length) + 1,  # from 1 to 2
        "m": lambda: uniform(0, length).reshape(side, side),
        "m2": lambda: uniform(1, length).reshape(side, side),
        "row": lambda: uniform(2, side),
        "z": lambda: (uniform(0, length) + 1j * uniform(1, length)).reshape(side, side),
        "spectrum": lambda: makers["z"]()[:, : side // 2 + 1].copy(),
        "gaps": lambda: np.where(uniform(1, length) < 0.1, np.nan, uniform(0, length)).reshape(side, side),
        "factors": lambda: 1 + (uniform(0, length).reshape(side, side) - 0.5) / side,  # their product stays near 1
        "points": lambda: uniform(0, length)[: length // 3 * 3].reshape(-1, 3),
        "mask": lambda: uniform(1, length) < 0.5,
        "i": lambda: integers(0, length // 100 + 2),
        "j": lambda: integers(1, length // 50 + 2) + 1,
        "few": lambda: integers(1, 3),
        "places": lambda: seeded(2).permutation(side),
        "tenth": lambda: seeded(2).choice(length, length // 10, replace=False),
        "columns": lambda: (np.arange(side) + seeded(2).permutation(side)[:, None]) % side,
        "edges": lambda: np.linspace(0, 1, 1000, dtype=dtype),
        "taps": lambda: uniform(3, 31),
        "well": lambda: dominant(side),
        "spd": lambda: symmetric(side),
        "quarter": lambda: symmetric(side // 4),  # for iterations, which take seconds at the full side
        "little": lambda: symmetric(side // 10),
    }
    return {name: cache(make) for name, make in makers.items()} | {"out": lambda: makers["m"]().copy()}


def each(text, names, variant=""):
    """Return the call `text` for each of the names, which takes the place of its `{}`."""
    return {name + variant: text.format(name.removeprefix("Array.")) for name in names.split()}


def with_arguments(**arguments):
    return {name: f"xp.{name}({text})" for name, text in arguments.items()}


def within(prefix, target, **arguments):
    return {f"{prefix}.{name}": f"{target}.{name}({text})" for name, text in arguments.items()}


ELEMENTWISE = {
    **each("xp.{}(v)", "abs arccos arcsin arcsinh arctan arctanh cbrt ceil cos cosh deg2rad degrees exp exp2 expm1"),
    **each("xp.{}(v)", "fabs fix floor frexp isfinite isinf isnan isneginf isposinf modf negative positive rad2deg"),
    **each("xp.{}(v)", "radians rint sign signbit sin sinc sinh sqrt square tan tanh trunc"),
    **each("xp.{}(u)", "arccosh log log10 log1p log2 reciprocal"),
    **each("xp.{}(v, u)", "add arctan2 copysign divide divmod equal float_power floor_divide fmax fmin fmod greater"),
    **each("xp.{}(v, u)", "greater_equal heaviside hypot less less_equal logaddexp logaddexp2 maximum minimum mod"),
    **each("xp.{}(v, u)", "multiply nextafter not_equal power subtract isclose allclose array_equal array_equiv"),
    **each("xp.{}(i, j)", "bitwise_and bitwise_or bitwise_xor gcd lcm"),
    **each("xp.{}(i, few)", "left_shift right_shift"),
    **each("xp.{}(mask, mask[::-1])", "logical_and logical_or logical_xor"),
    **each("xp.{}(z)", "angle conj imag iscomplex isreal real"),
    **each("xp.{}(v, 2)", "around round"),
    **with_arguments(invert="i", logical_not="mask", ldexp="v, few", nan_to_num="gaps", clip="v, 0.2, 0.8"),
    **with_arguments(where="mask, v, u", select="[v < 0.3, v > 0.6], [v, u]", astype="v, xp.float16"),
    **with_arguments(
        interp="v, edges, edges",
        polyval="taps[:6], v",
        polyfit="v[: n // 16], u[: n // 16] + v[: n // 16] ** 2, 2, rcond=1e-6",
    ),
    **with_arguments(i0="v", unwrap="v * 9", real_if_close="z", packbits="mask", unpackbits="i.astype(xp.uint8)"),
    **with_arguments(piecewise="v, [v < 0.3, v > 0.6], [1.0, 2.0, 3.0]", asarray_chkfinite="v", trim_zeros="v"),
    **each("xp.{}(v, u)", "polyadd polysub"),
    **with_arguments(polymul="v, taps", poly="taps[:6]", roots="taps[:2]"),
    **each("{}(v)", "special.erf special.erfc special.erfinv special.expit special.gammaln special.logit"),
    **each("{}(v)", " ".join(f"special.{name}" for name in _SPECIAL.split())),
    **within("special", "special", **dict.fromkeys("beta betaln poch gammainc gammaincc".split(), "u, v")),
    **within("special", "special", gammaincinv="u, v", gammainccinv="u, v", betainc="u, u, v", betaincinv="u, u, v"),
    **within("special", "special", polygamma="xp.full((), 2), u", multigammaln="u + 1, 3", yn="3, u"),
    **within("special", "special", ndtr="v", xlogy="v, u", logsumexp="m, axis=1", softmax="m, axis=1"),
    **within("special", "special", log_softmax="m, axis=1", entr="v", rel_entr="v, u", kl_div="v, u"),
    **each("{}(v)", "special.log1p special.expm1"),
}

_PLAIN = "amax amin argmax argmin average count_nonzero cumsum max mean median min ptp std sum var"
_SKIPPING = "nanargmax nanargmin nancumsum nanmax nanmean nanmedian nanmin nanstd nansum nanvar"
_PRODUCTS = "cumprod nancumprod nanprod prod"
REDUCTIONS = {
    **each("xp.{}(m)", _PLAIN),
    **each("xp.{}(m, axis=1)", _PLAIN, ":rows"),
    **each("xp.{}(m, axis=0)", "argmax cumsum median std sum", ":columns"),
    **each("xp.{}(gaps)", _SKIPPING.replace("nanmedian", "")),
    **each("xp.{}(gaps, axis=1)", _SKIPPING, ":rows"),
    **each("xp.{}(factors)", "nanprod prod"),
    **each("xp.{}(factors, axis=1)", _PRODUCTS, ":rows"),
    **each("xp.{}(mask)", "all any"),
    **with_arguments(cumulative_sum="v", cumulative_prod="factors, axis=0", trace="m", trapezoid="m"),
    **with_arguments(percentile="v, [25, 50, 75]", quantile="m, 0.9, axis=1", cov="m", corrcoef="m"),
    **with_arguments(diff="v", ediff1d="v", gradient="m", convolve="v, taps", correlate="v, taps"),
    **with_arguments(bincount="i", digitize="v, edges", histogram="v, 100"),
    **with_arguments(histogram2d="v, u, 30", histogramdd="points, 10"),
    "average:weights": "xp.average(v, weights=u)",
    "apply_over_axes": "xp.apply_over_axes(xp.sum, m, [0, 1])",
    "apply_along_axis": "xp.apply_along_axis(xp.sum, 1, v.reshape(20, -1))",
    **within("ufunc", "xp.add", reduce="m", accumulate="m", outer="row, row", at="out.ravel(), i, v"),
    "ufunc.reduceat": "xp.add.reduceat(v, xp.arange(0, n, 100))",
}

SORTING = {
    **each("xp.{}(v)", "argsort sort"),
    **each("xp.{}(m)", "argsort sort", ":rows"),
    **each("xp.{}(v, n // 2)", "argpartition partition"),
    **each("xp.{}(i)", "unique unique_all unique_counts unique_inverse unique_values"),
    **each("xp.{}(i, j)", "intersect1d isin setdiff1d setxor1d union1d"),
    **with_arguments(lexsort="xp.stack([v, u])", searchsorted="edges, v", sort_complex="z.ravel()"),
}

INDEXING = {
    **each("xp.{}(mask.reshape(side, side))", "argwhere flatnonzero nonzero"),
    **each("xp.{}(mask, v)", "compress extract"),
    **with_arguments(take="v, i", take_along_axis="m, columns, 1", choose="few, v[: n // 3 * 3].reshape(3, -1)[:, :1]"),
    **with_arguments(put="out, tenth, v[: len(tenth)]", put_along_axis="out, columns, m2, 1", copyto="out, m2"),
    **with_arguments(putmask="out, mask.reshape(side, side), m2", fill_diagonal="out, 0", diagonal="m"),
    **with_arguments(ravel_multi_index="(few, i), (3, n)", unravel_index="i, (side, side)", ix_="i, j"),
    **with_arguments(place="out, mask.reshape(side, side), row", mask_indices="side, xp.triu"),
    **each("xp.{}(side)", "diag_indices tril_indices triu_indices"),
    **each("xp.{}(m)", "diag_indices_from tril_indices_from triu_indices_from"),
}

CREATION = {
    **each("xp.{}(n, v.dtype)", "ones zeros"),
    **each("xp.{}(m)", "ones_like tril triu zeros_like"),
    **each("xp.{}(side, dtype=v.dtype)", "eye identity tri"),
    **each("xp.{}(row)", "diag diagflat"),
    **each("xp.{}(0, 1, n)", "linspace logspace"),
    **each("xp.{}(m[1:])", "array copy"),  # a copy of a whole array would cost us nothing
    **each("xp.{}(host)", "asanyarray asarray"),
    **with_arguments(arange="n", full="n, 2.5, v.dtype", full_like="m, 2.5", indices="(side, side)"),
    **with_arguments(meshgrid="row, row", vander="v[: n // 8], 8", frombuffer="host, host.dtype"),
    **each("xp.{}(n)", "bartlett blackman hamming hanning"),
    "kaiser": "xp.kaiser(n, 8.6)",
    "fromfunction": "xp.fromfunction(lambda a, b: a + b, (side, side))",
    "mgrid": "xp.mgrid[:side, :side]",
    "ogrid": "xp.ogrid[:n, :side]",
    "r_": "xp.r_[v, u]",
    "c_": "xp.c_[v, u]",
}

MANIPULATION = {
    **each("xp.{}([m, m2])", "column_stack concatenate dstack hstack stack vstack"),
    **each("xp.{}(m)", "flip fliplr flipud matrix_transpose rot90 transpose"),
    **each("xp.{}(m, 0, 1)", "moveaxis swapaxes"),
    **each("xp.{}(m.T)", "ascontiguousarray ravel"),
    **each("xp.{}(m, 2, axis=1)", "array_split split"),
    **with_arguments(hsplit="m, 2", vsplit="m.T, 2", dsplit="m.reshape(side, 2, -1), 2", asfortranarray="m"),
    **with_arguments(append="v, u", delete="v, tenth", repeat="v, 2", tile="m, (2, 1)", roll="m, 5, 1", pad="m, 3"),
    **with_arguments(reshape="m.T, -1", resize="v, (side + 1, side + 1)", broadcast_to="row, m.shape"),
    "broadcast_arrays": "xp.broadcast_arrays(row, row[:, None])",
    "repeat:counts": "xp.repeat(v, few)",
    **{
        f"pad:{mode}": f"xp.pad(m, 3, {mode!r})"
        for mode in ("edge", "reflect", "wrap", "linear_ramp", "maximum", "mean")
    },
    **with_arguments(rollaxis="m, 1", require="m.T, requirements='C'"),
}

LINEAR_ALGEBRA = {
    **each("xp.{}(m, m2)", "dot inner matmul tensordot vdot"),
    **with_arguments(outer="row, row", kron="m[::4, ::4], m2[:4, :4]", cross="points, points[::-1]"),
    "einsum": "xp.einsum('ij,ij->i', m, m2)",
    **each("xp.{}(well)", "linalg.inv linalg.norm linalg.qr linalg.slogdet"),
    **each("xp.{}(quarter)", "linalg.cond linalg.eigh linalg.eigvalsh linalg.matrix_rank linalg.pinv linalg.svd"),
    **each("xp.{}(little)", "linalg.eig linalg.eigvals"),
    **within("linalg", "xp.linalg", cholesky="spd", det="well / side**0.5", solve="well, row", matrix_power="m, 3"),
    **within("linalg", "xp.linalg", matmul="m, m2", matrix_transpose="m", cross="points, points[::-1]"),
    **within("linalg", "xp.linalg", lstsq="points, u[: len(points)], rcond=None"),
    **within("linalg", "xp.linalg", tensorinv="well.reshape(side, 2, -1), 1"),
    **within("linalg", "xp.linalg", tensorsolve="well.reshape(side, 2, -1), row"),
    "linalg.norm:rows": "xp.linalg.norm(m, axis=1)",
}

FFT = {
    **each("xp.{}(z)", "fft.fft fft.fft2 fft.fftn fft.ifft fft.ifft2 fft.ifftn fft.fftshift fft.ifftshift"),
    **each("xp.{}(m)", "fft.ihfft fft.rfft fft.rfft2 fft.rfftn"),
    **each("xp.{}(spectrum)", "fft.hfft fft.irfft fft.irfft2 fft.irfftn"),
    **each("xp.{}(n)", "fft.fftfreq fft.rfftfreq"),
}

# The parameters of each distribution, before its size. CuPy's Generator has only the first lot.
LAWS = {
    "beta": "2.0, 0.5", "binomial": "100, 0.3", "chisquare": "3.0", "f": "3.0, 9.0", "gamma": "2.5, 2.0",
    "geometric": "0.2", "hypergeometric": "50, 30, 20", "logseries": "0.6", "poisson": "4.5", "power": "3.0",
    "standard_gamma": "2.5",
}  # fmt: skip
FURTHER_LAWS = {
    "gumbel": "0.0, 1.0", "laplace": "0.0, 1.0", "logistic": "0.0, 1.0", "lognormal": "0.0, 1.0", "pareto": "3.0",
    "negative_binomial": "3.0, 0.1", "noncentral_chisquare": "3.0, 2.0", "noncentral_f": "3.0, 9.0, 2.0",
    "random_integers": "0, 100", "rayleigh": "1.0", "standard_t": "5.0", "triangular": "0.0, 1.0, 3.0",
    "vonmises": "0.0, 4.0", "wald": "3.0, 2.0", "weibull": "2.0", "zipf": "2.0",
}  # fmt: skip

RANDOM = {
    **within("Generator", "generator", **{name: f"{values}, n" for name, values in LAWS.items()}),
    **within("random", "xp.random", **{name: f"{values}, n" for name, values in (LAWS | FURTHER_LAWS).items()}),
    **within("Generator", "generator", dirichlet="xp.ones(4), n // 4"),
    **within("random", "xp.random", dirichlet="xp.ones(4), n // 4", multinomial="20, xp.ones(4) / 4, n // 4"),
    **within("random", "xp.random", multivariate_normal="xp.zeros(4), xp.eye(4), n // 4"),
    **each("xp.{}(n)", "random.standard_cauchy random.standard_exponential"),
    **each("xp.{}(n)", "random.permutation random.rand random.randn random.random random.random_sample"),
    **each("xp.{}(size=n)", "random.normal random.standard_normal random.uniform"),
    **within("random", "xp.random", choice="v, n", exponential="2.0, n", randint="0, 100, n", shuffle="out"),
    **within("Generator", "generator", random="n", standard_exponential="n", standard_normal="n"),
    **within("Generator", "generator", exponential="2.0, n", integers="0, 100, n", uniform="1.0, 2.0, n"),
}

METHODS = {
    **each("m.{}()", "Array.argmax Array.argmin Array.argsort Array.cumsum Array.diagonal Array.max Array.mean"),
    **each("m.{}()", "Array.min Array.std Array.sum Array.trace Array.transpose Array.var"),
    **each("m.T.{}()", "Array.copy Array.flatten Array.ravel"),
    **each("z.{}()", "Array.conj Array.conjugate"),
    **each("mask.{}()", "Array.all Array.any Array.nonzero"),
    **within("Array", "v", argpartition="n // 2", astype="xp.int32", clip="0.2, 0.8", compress="mask", dot="u"),
    **within("Array", "v", repeat="2", round="2", take="i"),
    **within("Array", "out", fill="2.5", partition="side // 2", sort=""),
    **within("Array", "factors", cumprod="1", prod="1"),
    **within("Array", "m.T", reshape="-1", swapaxes="0, 1"),
    "Array.choose": "few.choose(v[: n // 3 * 3].reshape(3, -1)[:, :1])",
    "Array.put": "out.put(tenth, v[: len(tenth)])",
    "Array.searchsorted": "edges.searchsorted(v)",
    "Array.tobytes": "len(m.tobytes())",
    "Array.item": "v.sum().item()",
}

CALLS = (
    ELEMENTWISE | REDUCTIONS | SORTING | INDEXING | CREATION | MANIPULATION | LINEAR_ALGEBRA | FFT | RANDOM | METHODS
)

# What is compared in place of a call whose results may rightly differ.
COMPARED = {
    **{name: f"({text}).shape" for name, text in RANDOM.items()},  # each library has streams of its own
    "random.shuffle": "xp.random.shuffle(out) or out.sum(0)",
    "partition": "xp.partition(v, n // 2)[n // 2]",
    "argpartition": "v[xp.argpartition(v, n // 2)[n // 2]]",
    "Array.partition": "out.partition(side // 2) or out[:, side // 2]",
    "Array.argpartition": "v[v.argpartition(n // 2)[n // 2]]",
    "argsort": "v[xp.argsort(v)]",
    "argsort:rows": "xp.take_along_axis(m, xp.argsort(m), 1)",
    "Array.argsort": "xp.take_along_axis(m, m.argsort(), 1)",
    "ufunc.reduceat": "xp.add.reduceat(i, xp.arange(0, n, 100))",  # CuPy subtracts running sums, which loses digits
    "unique_values": "xp.sort(xp.unique_values(i))",
    "linalg.qr": "[abs(factor) for factor in xp.linalg.qr(well)]",
    "linalg.lstsq": "xp.linalg.lstsq(points, u[: len(points)], rcond=None)[0]",
    "linalg.eigh": "xp.linalg.eigh(quarter)[0]",
    "linalg.svd": "xp.linalg.svd(quarter)[1]",
    "linalg.eig": "xp.sort(xp.linalg.eig(little)[0].real)",
    "linalg.eigvals": "xp.sort(xp.linalg.eigvals(little).real)",
}

# Classes, and other names for a function that is listed, need no entry.
LEFT_OUT = {
    "it is a download, which `Array.tobytes` times": "asnumpy Array.get",
    "CuPy lacks it": """
        bitwise_count spacing polyder polydiv polyint Array.byteswap Array.getfield Array.resize Array.setfield
        block einsum_path errstate geomspace geterr histogram_bin_edges insert matvec nanpercentile nanquantile
        seterr minmax top_k unstack vecdot vecmat linalg.diagonal linalg.matrix_norm linalg.multi_dot linalg.outer
        linalg.svdvals linalg.tensordot linalg.trace linalg.vecdot linalg.vector_norm Generator.choice
        Generator.normal Generator.bytes Generator.gumbel Generator.laplace Generator.logistic Generator.lognormal
        Generator.multinomial Generator.multivariate_hypergeometric Generator.multivariate_normal
        Generator.negative_binomial Generator.noncentral_chisquare Generator.noncentral_f Generator.pareto
        Generator.permuted Generator.rayleigh Generator.spawn Generator.standard_cauchy Generator.standard_t
        Generator.triangular Generator.vonmises Generator.wald Generator.weibull Generator.zipf random.get_state
        random.set_state Generator.permutation Generator.shuffle Array.is_integer Array.setflags special.betaincc
        special.betainccinv special.jv special.jve special.yv special.yve special.iv special.ive special.kv
        special.kve special.kn""",
    "it is our own, and no part of NumPy": """
        compute default_device devices explain export free_memory gather grad jit kernel pad_to profile stats
        stop_gradient synchronize value_and_grad vjp vmap Array.to_device""",
    "it looks only at dtypes, shapes or addresses": """
        common_type get_array_module isfortran iterable min_scalar_type mintypecode typename ufunc.resolve_dtypes
        broadcast_shapes can_cast iscomplexobj isdtype isrealobj isscalar issubdtype may_share_memory ndim
        finfo iinfo promote_types result_type shape shares_memory size""",
    "it touches no element": """
        atleast_1d atleast_2d atleast_3d empty empty_like expand_dims from_dlpack squeeze Array.squeeze Array.view
        random.default_rng random.seed""",
    "the host does the work, on files, text or Python's objects": """
        base_repr binary_repr format_float_positional format_float_scientific fromfile fromstring genfromtxt
        getbufsize geterrcall setbufsize seterrcall Array.dump Array.dumps
        array2string array_repr array_str fromiter get_printoptions load loadtxt printoptions save savetxt savez
        random.bytes savez_compressed set_printoptions Array.tofile Array.tolist""",
}
