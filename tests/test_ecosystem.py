"""Other libraries, run on our arrays and on NumPy's."""

import einops.array_api
import numpy as np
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

from support import assert_close, counting, moderate

DIGITS, LABELS = load_digits(return_X_y=True)
FITTED_ULP = 1000  # NumPy adds the 1,797 rows one by one, which alone can be off by some hundreds


@pytest.fixture
def downloads(device, monkeypatch):
    """Lists the bytes of each download, so that a flag or a scalar can be told from an array."""
    sizes, download = [], device._backend.download

    def recorded(buffer, start, stop):
        sizes.append(stop - start)
        return download(buffer, start, stop)

    monkeypatch.setattr(device._backend, "download", recorded)
    return sizes


@pytest.fixture
def compare(downloads):
    """Runs a function that returns several arrays on NumPy's and on ours, which must stay on the device."""

    def run(function, *inputs, ulp=8, decomposed_bytes=0):
        expected = function(*(np.array(x) for x in inputs))
        with counting() as moved, sklearn.config_context(array_api_dispatch=True):
            ours = function(*map(sr.asarray, inputs))
            sr.compute(*ours)
        scalars = sum(size for size in downloads if size <= 8)
        assert moved.bytes_downloaded - scalars == decomposed_bytes
        for one, other in zip(ours, expected, strict=True):
            assert_close(one, other, ulp)

    return run


def test_standard_scaler(compare):
    def scale(x):
        scaler = StandardScaler()
        return scaler.fit_transform(x), scaler.mean_, scaler.var_

    compare(scale, DIGITS, ulp=FITTED_ULP)


@pytest.mark.parametrize(("solver", "decomposed"), [("full", DIGITS.shape), ("covariance_eigh", (64, 64))])
def test_pca(compare, solver, decomposed):
    def project(x):
        pca = PCA(5, svd_solver=solver).fit(x)
        return pca.transform(x), pca.components_, pca.explained_variance_ratio_

    compare(project, DIGITS, ulp=FITTED_ULP, decomposed_bytes=8 * np.prod(decomposed))


def test_ridge(compare):
    """With dispatch on, scikit-learn offers only this solver."""

    def regress(x, y):
        ridge = Ridge(solver="svd").fit(x, y)
        return ridge.predict(x), ridge.coef_

    compare(regress, DIGITS, LABELS, ulp=FITTED_ULP, decomposed_bytes=DIGITS.nbytes)


@pytest.mark.parametrize("covariance", ["full", "diag"])
def test_gaussian_mixture(compare, covariance):
    def cluster(x):
        # scikit-learn's default start, k-means, takes only NumPy arrays.
        mixture = GaussianMixture(3, covariance_type=covariance, init_params="random_from_data", random_state=0)
        mixture.set_params(reg_covar=1, tol=2)
        labels = mixture.fit_predict(x)
        assert mixture.n_iter_ > 2
        return labels, mixture.weights_, mixture.means_, mixture.covariances_

    compare(cluster, DIGITS[LABELS < 3], ulp=FITTED_ULP)


@pytest.mark.parametrize("mode", ["full", "same"])
def test_fftconvolve(compare, mode):
    compare(lambda a, b: [scipy.signal.fftconvolve(a, b, mode)], moderate((40, 50), "f4"), moderate((5, 7), "f4", 1))


def test_logsumexp(compare):
    compare(lambda x: [scipy.special.logsumexp(100 * x, axis=axis) for axis in (1, None)], moderate((20, 30), "f4"))


def test_zscore(compare):
    compare(lambda x: [scipy.stats.zscore(x, axis=1, ddof=1)], moderate((20, 30), "f4"))


def test_xarray(compare):
    def analyse(x):
        field = xarray.DataArray(x, dims=("place", "time"))
        positive = field.where(field > 0)
        results = field.mean("time"), positive, positive.mean("place"), field.rolling(time=3).mean()
        return [result.data for result in results]

    compare(analyse, moderate((20, 30), "f4"))


def test_einops(compare):
    compare(lambda x: [einops.array_api.rearrange(x, "b (h p) w -> h (b w) p", p=2)], moderate((3, 8, 5), "i4"))


def test_matplotlib_draws_bars(device):
    heights = sr.arange(3, dtype="f4")
    bars = Figure().subplots().bar(heights, heights, bottom=heights, hatch="/")
    assert [(bar.get_y(), bar.get_height()) for bar in bars] == [(0, 0), (1, 1), (2, 2)]


def test_matplotlib_draws_a_surface():
    def colours(xp):
        x, y = xp.meshgrid(xp.arange(4.0), xp.arange(5.0))
        return Figure().add_subplot(projection="3d").plot_surface(x, y, x * x * y).get_facecolor()

    with sr.default_device("cpu"):
        assert np.array_equal(colours(sr), colours(np))


@pytest.mark.parametrize("check", [np.testing.assert_allclose, np.testing.assert_array_equal])
def test_numpys_assertions(device, check):
    x = sr.asarray([1, np.nan], "f4")
    check(x, x)
    with pytest.raises(AssertionError, match="Mismatched elements: 1 / 2"):
        check(x, sr.asarray([2, np.nan], "f4"))
