import numpy as np
import pytest
from scipy import sparse

from cytarium.numerics.sparse_blocks import sorted_columns
from cytarium.prepare.expression.genes import logs_of_scaled

RANDOM = np.random.default_rng(0)
# Repeated values, more distinct ones than a row remembers, and an empty row
DENSE = np.vstack([RANDOM.poisson(1, (5, 900)), RANDOM.random((3, 900)), np.zeros(900)]).astype("f")


@pytest.mark.parametrize("columns", [[], [899], [0, 3, 4, 500], range(900)])
@pytest.mark.parametrize("rows", [slice(0, 9), slice(4, 6), slice(8, 9)])
def test_sorted_columns_are_those_of_the_dense_matrix(rows, columns):
    columns = np.array(columns, int)
    picked = sorted_columns(sparse.csr_array(DENSE), rows, columns)
    np.testing.assert_array_equal(picked.toarray(), DENSE[rows, columns])


def test_remembered_logarithms_are_those_of_each_value():
    scales = np.linspace(0.5, 40, len(DENSE))
    for values, undo_log in ((DENSE, False), (np.log1p(DENSE), True)):
        logs = logs_of_scaled(sparse.csr_array(values), scales, undo_log=undo_log)
        np.testing.assert_allclose(logs.toarray(), np.log1p(DENSE * scales[:, None]), rtol=1e-6)
