import numpy as np
import pytest

from cytarium.errors import CytariumError
from cytarium.samples.decomposition import decompose, inner_products_of
from cytarium.simulate.theory import FAMILIES, normals


def distributions(samples=7, points=60, seed=0):
    return np.random.default_rng(seed).dirichlet(np.full(points, 2.0), samples)


@pytest.mark.parametrize("seed", range(5))
def test_f_and_c_are_the_papers_pseudo_inverse(seed):
    p = distributions(seed=seed)
    found = decompose(p)
    signed = found.theta * np.sign(found.eigenvalues)
    np.testing.assert_allclose(signed @ found.theta.T, 0.5 * np.log(p @ p.T), atol=1e-12)
    y = np.log(p) + np.sum(signed * found.theta, axis=1, keepdims=True)
    expected = np.linalg.pinv(np.column_stack([found.theta, np.ones(len(p))])) @ y
    np.testing.assert_allclose(np.vstack([found.f, found.c]), expected, atol=1e-9)
    np.testing.assert_allclose(found.f_of(2), expected[2], atol=1e-9)
    assert np.all(np.diff(found.eigenvalues) <= 0)


def test_duplicates_lower_the_rank_and_share_their_theta():
    p = distributions()[[0, 1, 2, 3, 3, 0]]
    found = decompose(p)
    assert found.rank == 4
    np.testing.assert_allclose(found.theta[3], found.theta[4], atol=1e-10)
    np.testing.assert_allclose(found.reconstruct(), p, atol=1e-12)
    assert np.abs(found.f).max() < 100


def test_signs_do_not_depend_on_the_order_of_samples():
    p = distributions()
    np.testing.assert_allclose(decompose(p[::-1]).theta[::-1], decompose(p).theta, atol=1e-10)


def test_grid_shaped_rows_are_flattened_and_left_unchanged():
    p = distributions().reshape(7, 6, 10)
    before = p.copy()
    assert decompose(p).reconstruct(3).shape == (7, 60)
    np.testing.assert_array_equal(p, before)


def test_blockwise_inner_products():
    p = distributions(3, 900_000)
    logs = np.log(p)
    np.testing.assert_allclose(inner_products_of(logs, logs), p @ p.T)
    np.testing.assert_allclose(inner_products_of(logs[:1], logs), p[:1] @ p.T)


@pytest.mark.parametrize(
    ("p", "products", "said"),
    [
        ([0.5, 0.5], None, "one per row"),
        ([[1, 0], [0.5, 0.5]], None, "logarithm"),
        ([[np.nan, 1], [0.5, 0.5]], None, "not finite"),
        ([[0.2, 0.8], [0.5, 0.5]], np.ones((3, 3)), "2 × 2"),
        ([[0.2, 0.8], [0.5, 0.5]], [[1, 2], [3, 1]], "symmetric"),
    ],
)
def test_bad_input_is_explained(p, products, said):
    with pytest.raises(CytariumError, match=said):
        decompose(p, products)


def test_the_900_normals():
    family = normals()
    found = decompose(family.p, family.inner_products)
    assert list(found.leading(3)) == [899, 0, 1]
    design = np.column_stack([found.theta[:, found.leading(3)], np.ones(900)])
    for truth in family.parameters.values():
        residual = np.linalg.lstsq(design, truth)[1][0]
        assert 1 - residual / (900 * truth.var()) >= 0.94
    assert found.performance_index().max() < 1e-12
    assert found.rank < 30


@pytest.mark.parametrize("name", FAMILIES)
def test_exact_inner_products_are_the_integrals(name):
    family = FAMILIES[name]()
    summed = family.p @ family.p.T / (family.x[1] - family.x[0])
    np.testing.assert_allclose(family.inner_products, summed, rtol=0.01)
    assert decompose(family.p, family.inner_products).performance_index().max() < 1e-8
