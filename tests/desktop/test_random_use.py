"""Random use of the window. CYTARIUM_RANDOM_ACTIONS sets how much; `-s` prints what it reached."""

import os
import threading
from dataclasses import dataclass
from pathlib import Path

import anndata
import numpy as np
import pytest
from PySide6.QtCore import QTimer

from classroom import instructor
from cytarium import Analysis
from cytarium.prepare.hierarchy import Gating
from cytarium.report.files.lesson_pack import for_students
from cytarium.report.workspaces import workspaces_for
from cytarium.simulate import raw, spectral
from cytarium_desktop.background.jobs import running_jobs
from cytarium_desktop.widgets import dialogs
from gating_data import box
from restless import PLACES, Restless
from small_data import write_counts, write_plate

ACTIONS = int(os.environ.get("CYTARIUM_RANDOM_ACTIONS", "100"))
SEED = int(os.environ.get("CYTARIUM_RANDOM_SEED", "0"))
ENOUGH_TO_GO_EVERYWHERE = 2000
QUICK = {
    "deef": {"grid_points": 8},
    "bootstrap": {"bootstrap_rounds": 10},
    "spade": {"spade_nodes": 8},
    "microclusters": {"microclusters": 30},
    "clusters": {"k": 4},
    "comparison": {"repeats": 1},
    "gene_sweep": {"repeats": 1},
    "k_search": {"repeats": 1},
}


@dataclass
class Study:
    """A project with results, so that pages have content. Without one, the built-in lessons."""

    name: str
    kind: str | None
    project: Path | None
    files: list[Path]


def saved(name, analysis, folder, files, steps=None):
    for step in QUICK.keys() & analysis.steps:
        analysis.set(step, **QUICK[step])
    stored = [name for name, step in analysis.project.steps.items() if step.stored]
    analysis.update([name for name in stored if name != "placement"] if steps is None else steps)
    if steps is None:
        analysis.keep("theta_plot")
        analysis.keep("embedding")
    path = folder / "prepared" / f"{name}.cytarium"
    path.parent.mkdir(exist_ok=True)
    analysis.save(path)
    return Study(name, analysis.project.kind, path, files)


def lesson(folder):
    plate = write_plate(folder / "plate")
    analysis = Analysis(for_students(instructor(plate).project))
    return saved("lesson", analysis, folder, [plate, plate / "samples.csv"], ["deef", "clusters"])


def cells(folder, steps=None):
    adata = anndata.read_h5ad(path := write_counts(folder / "counts.h5ad"))
    adata.obs["sample"] = np.tile([f"mouse {number}" for number in range(6)], 20)
    adata.obs["group"] = np.tile(["control", "treated"], 60)
    adata.write_h5ad(path)
    return saved("cells", Analysis(path), folder, [path], steps)


def events(folder):
    (plate := folder / "raw").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(raw, "EVENTS", 2000)
        raw.write_raw_plate(plate)
    analysis = Analysis(plate)
    analysis.set("panel", leave_out=raw.CONTROLS)
    gating = Gating().added("Lymphocytes", None, box(**{"FSC-A": (42e3, 92e3)}))
    analysis.set("populations", gates=gating.added("T", 1, box(**{"FITC-A": (2e3, None)})).gates)
    analysis.set("design", by="dose")
    analysis.configure(["deef"], {"markers": ["CD3", "CD69"]})
    return saved("events", analysis, folder, [plate, *plate.glob("*.csv")])


def unmixed(folder):
    design = spectral.SpectralDesign(events=800, control_events=1500, donors_per_group=1, seed=5)
    spectral.write_spectral_study(study := folder / "spectral", design)
    analysis, controls = Analysis(study), study / spectral.CONTROLS_FOLDER
    analysis.configure(["batch_fit"], {"controls": controls, "batch": "batch"})
    analysis.configure(["deef"], {"markers": ["CD3", "CD4"]})
    return saved("spectral", analysis, folder, [study, controls, study / "samples.csv"])


def studies(folder):
    """Each with its share of the actions."""
    if ACTIONS < ENOUGH_TO_GO_EVERYWHERE:
        return [(lesson(folder), 0.5), (cells(folder, ["marker_genes"]), 0.5)]
    built_in = Study("built-in", None, None, [folder / "plate"])
    whole = [(make(folder), 0.28) for make in (events, unmixed, cells)]
    return [*whole, (lesson(folder), 0.08), (built_in, 0.08)]


@pytest.mark.timeout(300 + ACTIONS)
def test_random_use_raises_nothing_and_leaves_no_thread(user, tmp_path, monkeypatch):
    (tmp_path / "saved").mkdir()
    restless, shares = Restless(user, SEED, tmp_path / "saved", monkeypatch), studies(tmp_path)
    timer = QTimer(user.window, interval=50)
    timer.timeout.connect(restless.answer_dialogs)
    timer.start()
    unexpected = []
    for study, share in restless.chance.sample(shares, len(shares)):
        restless.take_up(study)
        for _ in range(round(share * ACTIONS)):
            restless.act()
            unexpected += [text for text in user.errors() if "Traceback" in text]

    monkeypatch.setattr(dialogs, "ask", lambda *_: "Discard")
    restless.answer_dialogs()
    user.window.close()
    user.qtbot.waitUntil(lambda: not user.window.isVisible())
    timer.stop()
    unexpected += [text for text in user.errors() if "Traceback" in text]
    for place, met in sorted(restless.met.items()):
        print(f"{place}: used {len(restless.used[place])} of {len(met)} controls")
    assert not unexpected, "\n\n".join(dict.fromkeys(unexpected))
    assert running_jobs() == 0
    # Besides the window's own thread, only the engine's idle pool and the test runner's remain.
    plain = [thread for thread in threading.enumerate()[1:] if not thread.daemon]
    assert all(thread.name.startswith("cytarium-core") for thread in plain)
    if ACTIONS >= ENOUGH_TO_GO_EVERYWHERE:
        assert_went_everywhere(restless, [study for study, _ in shares[:3]])


def assert_went_everywhere(restless, studies):
    """Each page was shown for each study, and something was used there and in each dock."""
    places = set(PLACES)
    for study in studies:
        for workspace in workspaces_for(study.kind):
            ids = [view.id for view in workspace.views]
            assert not [id for id in ids if not restless.seen[study.name, id]], study.name
            places |= {*ids, *[f"{workspace.id} settings"] * bool(workspace.steps)}
    assert not {place for place in places if not restless.used[place]}
