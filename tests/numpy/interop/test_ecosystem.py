"""Other libraries, run on our arrays and on NumPy's."""

import random

import einops.array_api
import numpy as np
import pandas as pd
import pytest
import scipy.signal
import scipy.special
import scipy.stats
import sklearn
import xarray
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import StandardScaler

import shaderray as sr

from support import assert_close, counting, emulated_in_full_only, moderate

DIGITS, LABELS = load_digits(return_X_y=True)
FITTED_ULP = 1000  # NumPy adds the 1,797 rows one by one, which alone can be off by some hundreds


@pytest.fixture
def downloads(device, monkeypatch):
    """Lists the bytes of each download, so that a flag or a scalar can be told from an array."""
    sizes, download = [], device._backend.download

    def recorded(node, start, stop):
        sizes.append(stop - start)
        return download(node, start, stop)

    monkeypatch.setattr(device._backend, "download", recorded)
    return sizes


@pytest.fixture
def compare(device, downloads):
    """Runs a function that returns several arrays on NumPy's and on ours, which must stay on the device."""

    def run(function, *inputs, ulp=8, decomposed_bytes=0):
        expected = function(*(np.array(x) for x in inputs))
        with counting() as moved, sklearn.config_context(array_api_dispatch=True):
            ours = function(*map(sr.asarray, inputs))
            sr.compute(*ours)
        scalars = sum(size for size in downloads if size <= 8)
        assert moved.bytes_downloaded - scalars == (decomposed_bytes if device.kind == "webgl" else 0)
        for one, other in zip(ours, expected, strict=True):
            assert_close(one, other, ulp)

    return run


@pytest.mark.sampled
def test_standard_scaler(compare):
    def scale(x):
        scaler = StandardScaler()
        return scaler.fit_transform(x), scaler.mean_, scaler.var_

    compare(scale, DIGITS, ulp=FITTED_ULP)


@pytest.mark.sampled
@pytest.mark.parametrize(("solver", "decomposed"), [("full", DIGITS.shape), ("covariance_eigh", (64, 64))])
@emulated_in_full_only
def test_pca(compare, solver, decomposed):
    def project(x):
        pca = PCA(5, svd_solver=solver).fit(x)
        return pca.transform(x), pca.components_, pca.explained_variance_ratio_

    compare(project, DIGITS, ulp=FITTED_ULP, decomposed_bytes=8 * np.prod(decomposed))


@pytest.mark.sampled
@emulated_in_full_only
def test_ridge(compare):
    """With dispatch on, scikit-learn offers only this solver."""

    def regress(x, y):
        ridge = Ridge(solver="svd").fit(x, y)
        return ridge.predict(x), ridge.coef_

    pixels = DIGITS[:, DIGITS.any(0)]  # the weight of a blank pixel is rounding noise, which differs between LAPACKs
    compare(regress, pixels, LABELS, ulp=FITTED_ULP, decomposed_bytes=pixels.nbytes)


@pytest.mark.sampled
@pytest.mark.parametrize("covariance", ["full", "diag"])
@emulated_in_full_only
def test_gaussian_mixture(compare, covariance):
    def cluster(x):
        # scikit-learn's default start, k-means, takes only NumPy arrays.
        mixture = GaussianMixture(3, covariance_type=covariance, init_params="random_from_data", random_state=0)
        mixture.set_params(reg_covar=1, tol=2)
        labels = mixture.fit_predict(x)
        assert mixture.n_iter_ > 2
        return labels, mixture.weights_, mixture.means_, mixture.covariances_

    compare(cluster, DIGITS[LABELS < 3], ulp=FITTED_ULP)


@pytest.mark.sampled
@pytest.mark.parametrize("mode", ["full", "same"])
def test_fftconvolve(compare, mode):
    compare(lambda a, b: [scipy.signal.fftconvolve(a, b, mode)], moderate((40, 50), "f4"), moderate((5, 7), "f4", 1))


@pytest.mark.sampled
def test_logsumexp(compare):
    compare(lambda x: [scipy.special.logsumexp(100 * x, axis=axis) for axis in (1, None)], moderate((20, 30), "f4"))


@pytest.mark.sampled
def test_zscore(compare):
    compare(lambda x: [scipy.stats.zscore(x, axis=1, ddof=1)], moderate((20, 30), "f4"))


@pytest.mark.sampled("device")
@pytest.mark.parametrize("name", ["pearsonr", "f_oneway", "ttest_ind", "alexandergovern"])
def test_scipy_mends_its_scalar_results_in_place(device, name):
    samples = moderate(20, "f4"), moderate(20, "f4", 1)
    ours, expected = (getattr(scipy.stats, name)(*map(xp.asarray, samples)) for xp in (sr, np))
    assert isinstance(ours.statistic, sr.Array)
    np.testing.assert_allclose([ours.statistic, ours.pvalue], [expected.statistic, expected.pvalue], rtol=1e-4)


def test_a_scalar_that_is_assigned_to_by_a_mask_becomes_an_array(device):
    def mended(total):
        total[total > 1] = -1
        return total

    x = sr.asarray([2, 3], "f4")
    for total in (x.sum(), x[0]):
        earlier = total[...]
        assert (mended(total).item(), earlier.item() > 1, x.tolist()) == (-1, True, [2, 3])
        with pytest.raises(TypeError, match="unhashable"):
            hash(total)
    replayed = sr.jit(lambda x: mended(x.sum()))
    assert [replayed(y).item() for y in (x, -x)] == [-1, -5]


VALUES = np.array([1, np.nan, 3], "f4")
LABELLED = [pd.Series(VALUES, [2, 0, 1]), pd.DataFrame({"a": VALUES}), xarray.DataArray(VALUES, dims="time")]
each_labelled = pytest.mark.parametrize("labelled", LABELLED, ids=lambda x: type(x).__name__)


@each_labelled
@pytest.mark.parametrize(
    "call",
    [sr.mean, sr.log10, sr.cumsum, sr.sort, sr.copy, lambda x: sr.maximum(0, x), lambda x: sr.stack([x, x])],
)
def test_a_labelled_operand_warns_at_the_callers_line(device, labelled, call):
    with pytest.warns(UserWarning, match="labels are dropped.*NaN is not skipped") as caught:
        found = call(labelled)
    assert {warning.filename for warning in caught if "labels" in str(warning.message)} == {__file__}
    np.testing.assert_array_equal(found, call(np.asarray(labelled)))


@each_labelled
def test_asking_for_the_bare_values_does_not_warn(device, labelled):
    for convert in (sr.asarray, sr.array, sr.asanyarray):
        np.testing.assert_array_equal(convert(labelled), np.asarray(labelled), strict=True)
    assert sr.asarray([labelled, sr.asarray(labelled)], "f2").shape == (2, *labelled.shape)


def test_shuffles_of_other_libraries(device):
    def is_permutation(found, host):
        return sorted(found.tolist()) == host.tolist()

    rows = np.arange(24, dtype="i4").reshape(12, 2)
    for source in (np.random.default_rng(0), np.random.RandomState(0)):
        assert is_permutation(source.permutation(sr.asarray(rows)), rows)
        vector = sr.asarray(rows[:, 0])
        with pytest.warns(UserWarning, match="may contain duplicates"):
            source.shuffle(vector)
        assert is_permutation(vector, rows[:, 0])
        with pytest.warns(UserWarning, match="may contain duplicates"):  # it swaps rows as if they were no views
            source.shuffle(sr.asarray(rows))
    assert is_permutation(np.random.default_rng(0).permuted(sr.asarray(rows[:, 0])), rows[:, 0])
    ours, theirs = sr.asarray(rows), rows.copy()
    for x in (ours, theirs):
        random.Random(0).shuffle(x)
    assert ours.tolist() == theirs.tolist()
    ours = sr.asarray(rows)
    sr.random.default_rng(0).shuffle(ours)
    assert is_permutation(ours, rows)


@pytest.mark.sampled
def test_xarray(compare):
    def analyse(x):
        field = xarray.DataArray(x, dims=("place", "time"))
        positive = field.where(field > 0)
        results = field.mean("time"), positive, positive.mean("place"), field.rolling(time=3).mean()
        return [result.data for result in results]

    compare(analyse, moderate((20, 30), "f4"))


def test_einops(compare):
    compare(lambda x: [einops.array_api.rearrange(x, "b (h p) w -> h (b w) p", p=2)], moderate((3, 8, 5), "i4"))


@pytest.mark.sampled
def test_matplotlib_draws_bars(device):
    heights = sr.arange(3, dtype="f4")
    bars = Figure().subplots().bar(heights, heights, bottom=heights, hatch="/")
    assert [(bar.get_y(), bar.get_height()) for bar in bars] == [(0, 0), (1, 1), (2, 2)]


@pytest.mark.sampled
def test_matplotlib_draws_a_surface(device):
    def colours(xp):
        x, y = xp.meshgrid(xp.arange(4.0), xp.arange(5.0))
        return Figure().add_subplot(projection="3d").plot_surface(x, y, x * x * y).get_facecolor()

    assert np.array_equal(colours(sr), colours(np))


@pytest.mark.parametrize("check", [np.testing.assert_allclose, np.testing.assert_array_equal])
def test_numpys_assertions(device, check):
    x = sr.asarray([1, np.nan], "f4")
    check(x, x)
    with pytest.raises(AssertionError, match="Mismatched elements: 1 / 2"):
        check(x, sr.asarray([2, np.nan], "f4"))
