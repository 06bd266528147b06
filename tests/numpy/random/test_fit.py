"""Each distribution against SciPy's, from one end of its parameters to the other.

Every device gives the same bits, as test_distributions.py checks, so these run on one.
"""

import numpy as np
import pytest
from scipy import special, stats

import shaderray as sr

pytestmark = pytest.mark.parametrize("device", ["cpu"], indirect=True)

UNLIKELY = 1e-4  # the p-value below which one of these few hundred seeded tests fails
SHAPES = [1e-3, 0.1, 0.999, 1, 1.5, 7, 1e3, 1e6]


def nearly_normal(mean, variance):
    return stats.norm(float(mean), float(variance) ** 0.5).cdf


def zipf_cdf(a):
    """As in NumPy, it ends with int64. SciPy's own adds term by term."""
    return lambda k: (special.zeta(a) - special.zeta(a, k + 1.0)) / (special.zeta(a) - special.zeta(a, 2.0**63))


def logseries_cdf(p):
    """Past a million terms, the tail is an exponential integral."""
    head, rate = np.cumsum(stats.logser(p).pmf(np.arange(1, 10**6 + 1))), -np.log(p)
    return lambda k: np.where(
        k <= 10**6, head[np.minimum(k, 10**6) - 1], 1 + special.exp1(rate * (k + 0.5)) / np.log1p(-p)
    )


def hypergeometric_cdf(good, bad, sample):
    """From the ratios of neighbouring chances, since SciPy's takes seconds for a billion."""
    mean = sample * good // (good + bad)
    k = np.arange(max(0, sample - bad, mean - 10**5), min(good, sample, mean + 10**5) + 1.0)
    steps = np.log((good - k[:-1]) * (sample - k[:-1]) / ((k[:-1] + 1) * (bad - sample + k[:-1] + 1)))
    total = np.cumsum(special.softmax(np.cumsum([0, *steps])))
    return lambda x: total[x - int(k[0])]


def vonmises_cdf(kappa):
    """SciPy's is an approximation from 50 on."""
    angles = np.linspace(-1, 1, 200_001) * min(np.pi, 10 / max(kappa, 1) ** 0.5)
    density = np.exp(-2 * kappa * np.sin((angles[1:] + angles[:-1]) / 4) ** 2)
    return lambda x: np.interp(x, angles, np.cumsum([0, *density]) / density.sum())


def wrapped_cdf(mu, kappa):
    """SciPy's starts half a turn before `mu`, and NumPy's angles at -pi."""
    return lambda x: stats.vonmises(kappa, mu).cdf(x) - stats.vonmises(kappa, mu).cdf(-np.pi)


# A name, its parameters, and what makes the cumulative distribution from them.
FAMILIES = [
    ("standard_gamma", SHAPES, lambda a: stats.gamma(a).cdf),
    ("standard_gamma", [1e12, 1e20], lambda a: nearly_normal(a, a)),
    ("gamma", [(0.3, 1e-200), (4, 2.5)], lambda a, scale: stats.gamma(a, scale=scale).cdf),
    ("chisquare", [0.01, 1, 2, 30], lambda df: stats.chi2(df).cdf),
    ("beta", [(1e-3, 1e-3), (1e-3, 5), (0.5, 0.5), (3, 0.2)], lambda *a: stats.beta(*a).cdf),
    ("beta", [(1, 1), (2, 1e9), (1e8, 3e8)], lambda *a: stats.beta(*a).cdf),
    ("f", [(0.01, 0.01), (1, 1), (2, 7), (1e6, 0.5), (1e7, 1e8)], lambda *df: stats.f(*df).cdf),
    ("standard_t", [0.05, 1, 2, 9, 1e15], lambda df: stats.t(df).cdf),
    ("standard_cauchy", [()], lambda: stats.cauchy.cdf),
    ("noncentral_chisquare", [(0.01, 0.01), (0.5, 3), (3, 1e-9), (3, 20), (1e4, 1e6)], lambda *a: stats.ncx2(*a).cdf),
    ("noncentral_chisquare", [(3, 1e14), (1, 1e21)], lambda df, nonc: nearly_normal(df + nonc, 4 * nonc)),
    ("noncentral_f", [(0.5, 1, 0.1), (3, 20, 3), (100, 1e4, 1e3)], lambda *a: stats.ncf(*a).cdf),
    ("lognormal", [(0, 1), (-3, 100), (50, 1e-6)], lambda mean, sigma: stats.lognorm(sigma, scale=np.exp(mean)).cdf),
    ("gumbel", [(1, 2)], lambda *a: stats.gumbel_r(*a).cdf),
    ("laplace", [(1, 2)], lambda *a: stats.laplace(*a).cdf),
    ("logistic", [(1, 2)], lambda *a: stats.logistic(*a).cdf),
    ("rayleigh", [3], lambda scale: stats.rayleigh(0, scale).cdf),
    ("pareto", [1e-2, 3, 1e18], lambda a: stats.lomax(a).cdf),
    ("power", [1e-2, 3, 1e8], lambda a: stats.powerlaw(a).cdf),
    ("weibull", [1e-2, 3, 1e8], lambda a: stats.weibull_min(a).cdf),
    (
        "triangular",
        [(-3, 0, 8), (1, 1, 2), (0, 1e100, 1e100)],
        lambda left, mode, right: stats.triang((mode - left) / (right - left), left, right - left).cdf,
    ),
    ("vonmises", [(0, k) for k in (0, 1e-9, 0.18, 1, 4, 100, 1e7, 1e40)], lambda mu, kappa: vonmises_cdf(kappa)),
    ("vonmises", [(3, 2), (-20, 1)], wrapped_cdf),
    ("wald", [(3, 2), (1e9, 1e-3), (1, 1e6)], lambda mean, scale: stats.invgauss(mean / scale, scale=scale).cdf),
    ("poisson", [1e-3, 0.3, 1, 2.5, 9.99, 10, 77.7, 1e4, 1e6], lambda lam: stats.poisson(lam).cdf),
    ("poisson", [1e12, 1e16, 9.2e18], lambda lam: nearly_normal(lam, lam)),
    (
        "binomial",
        [(1, 0.5), (1, 1e-3), (3, 0.999), (10, 0.3), (100, 0.5), (10**6, 0.9), (10**12, 1e-12), (10**10, 1 - 1e-9)],
        lambda n, p: stats.binom(n, p).cdf,
    ),
    ("binomial", [(2**63 - 1, 1e-18)], lambda n, p: stats.poisson(n * p).cdf),
    ("binomial", [(10**14, 0.3), (2**63 - 1, 0.5)], lambda n, p: nearly_normal(n * p, n * p * (1 - p))),
    (
        "negative_binomial",
        [(1e-2, 0.5), (0.5, 1e-12), (3, 0.1), (5, 0.999), (1e9, 1 - 1e-8), (1e6, 0.5)],
        lambda n, p: stats.nbinom(n, p).cdf,
    ),
    (
        "hypergeometric",
        [(1, 1, 1), (5, 3, 6), (15, 40, 20), (400, 30, 400)],
        lambda good, bad, n: stats.hypergeom(good + bad, good, n).cdf,
    ),
    (
        "hypergeometric",
        [(2, 10**9 - 1, 10**8), (10**9 - 1, 10**8, 5), (10**9 - 1, 10**9 - 1, 10**9), (10**7, 10**5, 10**7)],
        hypergeometric_cdf,
    ),
    ("geometric", [1e-17, 1e-6, 0.35, 0.999], lambda p: stats.geom(p).cdf),
    ("logseries", [2e-3, 0.6, 0.999, 1 - 1e-14], logseries_cdf),
    ("zipf", [1 + 1e-6, 1.01, 1.2, 2, 4, 10], zipf_cdf),
]  # fmt: skip
CASES = [(name, a if type(a) is tuple else (a,), cdf) for name, values, cdf in FAMILIES for a in values]


def fit(sample, cdf):
    """Return the p-value of the counts in bins, which are narrow in the tails. A fifth of the sample places them."""
    pilot, sample = np.split(sample, [len(sample) // 5])
    tail = np.geomspace(20 / len(pilot), 0.01, 8)
    edges = np.unique(np.quantile(pilot, [*tail, *np.arange(1, 50) / 50, *1 - tail], method="lower"))
    # Where floats are too coarse for the density, the numbers pile up on a few.
    edges = edges[(abs(edges) < 1e150) & (abs(edges) > 1e-290) & (abs(edges - 1) > 1e-12) | (edges.dtype.kind == "i")]
    chances = np.diff([0, *cdf(edges), 1])
    counts, is_likely = np.bincount(np.searchsorted(edges, sample), minlength=len(chances)), chances > 1e-12
    assert not counts[~is_likely].any()
    return stats.chisquare(counts[is_likely], len(sample) * chances[is_likely], sum_check=False).pvalue


@pytest.fixture
def count(full):
    return 1_000_000 if full else 20_000


@pytest.fixture
def rng(device):
    return sr.random.default_rng(2024)


def each_case(test):
    """Without --full, one case from the middle of each family."""
    middles = [(name, values[len(values) // 2]) for name, values, _ in FAMILIES]
    cases = [
        pytest.param(
            name, a, cdf, id=f"{name}{a}", marks=() if {(name, a), (name, *a)} & {*middles} else pytest.mark.full_only
        )
        for name, a, cdf in CASES
    ]
    return pytest.mark.parametrize(("name", "parameters", "cdf"), cases)(test)


@each_case
def test_a_distribution_fits(rng, count, name, parameters, cdf):
    sample = np.asarray(getattr(rng, name)(*parameters, size=count))
    assert not np.isnan(sample).any()
    assert fit(sample, cdf(*parameters)) > UNLIKELY
    assert stats.spearmanr(sample[1:], sample[:-1]).pvalue > UNLIKELY


@pytest.mark.parametrize(("name", "parameters"), [("poisson", [9e18]), ("binomial", [2**63 - 1, 0.3])])
def test_huge_counts_are_even_in_their_last_digits(rng, count, name, parameters):
    sample = np.asarray(getattr(rng, name)(*parameters, size=count))
    assert stats.chisquare(np.bincount(sample % 1024)).pvalue > UNLIKELY


def test_each_element_follows_its_own_parameters(rng, count):
    a = np.random.default_rng(0).lognormal(1, 2, count).clip(0.05)
    n, p, jitter = a.astype(int) + 1, 1 / (1 + a[::-1]), np.random.default_rng(1).random(count)
    assert stats.kstest(stats.gamma(a).cdf(np.asarray(rng.gamma(sr.asarray(a)))), "uniform").pvalue > UNLIKELY
    for law, k in [(stats.poisson(a), rng.poisson(a)), (stats.binom(n, p), rng.binomial(sr.asarray(n), p))]:
        assert stats.kstest(law.cdf(np.asarray(k)) - jitter * law.pmf(np.asarray(k)), "uniform").pvalue > UNLIKELY


@pytest.mark.parametrize("alpha", [[2, 0.5, 0, 7, 1], [2e-3, 1e-3, 3e-3], [1e9, 1e8, 3]], ids=str)
def test_dirichlet_has_beta_margins(rng, count, alpha):
    sample = np.asarray(rng.dirichlet(alpha, count))
    assert np.allclose(sample.sum(1), 1, rtol=1e-14)
    for a, column in zip(alpha, sample.T):
        assert fit(column, stats.beta(a, sum(alpha) - a).cdf) > UNLIKELY if a else not column.any()


def test_the_tiniest_shapes_give_zero_or_one_in_proportion(rng, count):
    for sample in (rng.beta(1e-310, 3e-310, count), rng.dirichlet([1e-310, 3e-310], count)[:, 0]):
        assert ((sample == 0) | (sample == 1)).all()
        assert stats.binomtest(int(sample.sum()), count, 0.25).pvalue > UNLIKELY


@pytest.mark.parametrize(
    ("draw", "law"),
    [
        (
            lambda rng, size: rng.multinomial(4, [0.1, 0, 0.2, 0.3, 0.4], size),
            stats.multinomial(4, [0.1, 0, 0.2, 0.3, 0.4]),
        ),
        (
            lambda rng, size: rng.multivariate_hypergeometric([3, 5, 0, 2, 4], 4, size),
            stats.multivariate_hypergeom([3, 5, 0, 2, 4], 4),
        ),
    ],
    ids=["multinomial", "multivariate_hypergeometric"],
)
def test_vectors_of_counts_fit_as_wholes(rng, count, draw, law):
    rows, counts = np.unique(np.asarray(draw(rng, count // 4)), axis=0, return_counts=True)
    chances = law.pmf(rows)
    assert chances.min() > 0
    assert chances.sum() > 0.999
    assert stats.chisquare(counts, count // 4 * chances / chances.sum()).pvalue > UNLIKELY


@pytest.mark.parametrize("rank", [2, 4])
def test_multivariate_normal_is_normal_in_every_direction(rng, count, rank):
    scales, mean = np.array([1e-9, 1, 1e9, 5]), np.array([0, 1, 2, 3])
    mixing = np.random.default_rng(0).standard_normal((4, rank))
    sample = np.asarray(rng.multivariate_normal(mean, mixing @ mixing.T * np.outer(scales, scales), count))
    sources = np.linalg.lstsq(mixing, ((sample - mean) / scales).T)[0]
    assert np.allclose(mixing @ sources, ((sample - mean) / scales).T, atol=1e-10)
    assert fit(sources[0], stats.norm.cdf) > UNLIKELY
    assert fit((sources**2).sum(0), stats.chi2(rank).cdf) > UNLIKELY


@pytest.mark.full_only
def test_the_hat_covers_every_count_and_most_attempts_are_enough(device):
    """No sample could show a hat that is short by a little, or the chance of running out."""
    laws = [stats.poisson(lam) for lam in (*np.geomspace(1e-9, 1e5, 150), *range(1, 30))]
    laws += [stats.binom(n, p) for n in (*range(1, 13), 50, 3000) for p in np.linspace(0.01, 0.5, 50)]
    sizes = [
        (total, good, n)
        for total in (*range(2, 17), 60)
        for good in range(1, total // 2 + 1)
        for n in range(1, total // 2 + 1)
    ]
    for law in laws + [stats.hypergeom(*size) for size in sizes]:
        mean, width = law.mean(), 0.8578 * np.sqrt(law.var() + 0.5) + 0.4495
        k = np.arange(int(mean + 20 * width))
        chances = law.pmf(k)
        assert ((abs(k - mean) + 0.5) * np.sqrt(chances / chances.max()) <= width).all()
        assert 1 / (4 * width * chances.max()) > 0.235
