import numpy as np
import pandas as pd
from matplotlib.path import Path

from cytarium.cells.cell_map import CellMap


def test_the_cells_inside_an_outline_are_those_that_matplotlib_finds():
    random = np.random.default_rng(0)
    positions, rows = random.normal(size=(2000, 2)), np.arange(2000) * 2
    angles, radii = np.sort(random.uniform(0, 2 * np.pi, 30)), random.uniform(0.3, 2, 30)
    outline = np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])
    found = CellMap("umap", positions, rows, pd.DataFrame()).rows_inside(outline)
    assert len(found) > 300
    np.testing.assert_array_equal(found, rows[Path(outline).contains_points(positions)])
