"""Projects of simulated data that each format version saved, without their data."""

from pathlib import Path

import pandas as pd
import pytest

from cytarium import Analysis
from cytarium.workflow.stored_state import FORMAT_VERSION

FIXTURES = Path(__file__).parents[2] / "fixtures"


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize(("kind", "table"), [("events", "theta"), ("cells", "clusters")])
def test_a_project_of_every_version_opens_with_its_results_current(version, kind, table, tmp_path):
    path = FIXTURES / f"version_{version}_{kind}.cytarium"
    analysis = Analysis.open(path)
    project = analysis.project
    assert len(project.runs) > 8
    assert {run.step for run in project.runs} == set(project.finished_steps())
    assert "Zoë's cells" in analysis.run("clusters").names
    assert tmp_path / "spade_tree.png" in analysis.write(tmp_path)
    written, then = pd.read_csv(tmp_path / f"{table}.csv"), pd.read_csv(path.with_suffix(".csv"))
    pd.testing.assert_frame_equal(written[then.columns], then)
