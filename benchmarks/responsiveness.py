"""How the window feels: launch, first plots, the longest stall in each job, and Cancel.

Without a display, use xvfb-run.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import anndata
from measuring import DATA, best_time, print_table
from PySide6.QtCore import QEventLoop, QSettings, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from resampled_cells import resampled

from cytarium.report.catalogue import make, outputs_for
from cytarium.report.export import export
from cytarium.report.handover import HANDOVERS
from cytarium.workflow.examples import EXAMPLES
from cytarium.workflow.opening import with_more_files
from cytarium.workflow.project_file import save_project
from cytarium_desktop import dialogs
from cytarium_desktop.app import set_up
from cytarium_desktop.jobs import running_jobs
from cytarium_desktop.main_window import MainWindow

CELLS = 50_000

EMPTY_WINDOW = """
import os, pyqtgraph
from PySide6.QtWidgets import QApplication, QMainWindow
application = QApplication([])
window = QMainWindow()
window.show()
application.processEvents()
os._exit(0)
"""

# Ends once the start page is painted or, given an example, once all of its first page is.
OUR_WINDOW = """
import os, sys
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QWidget
from cytarium_desktop.app import set_up
from cytarium_desktop.main_window import MainWindow
application = QApplication([])
set_up(application)
window = MainWindow()
window.resize(1366, 740)
window.show()
application.processEvents()
if len(sys.argv) == 1:
    os._exit(0)
window.open_example(sys.argv[1])

def check():
    found = window.findChildren(QWidget)
    panes = [each for each in found if type(each).__name__ == "Pane" and each.isVisible()]
    if panes and all(pane.value is not None and pane.notice.isHidden() for pane in panes):
        window.repaint()
        os._exit(0)

timer = QTimer(interval=50)
timer.timeout.connect(check)
timer.start()
application.exec()
"""


def launches():
    def seconds(*arguments, repeats):
        command = [sys.executable, "-c", *arguments]
        return best_time(lambda: subprocess.run(command, check=True, timeout=100), repeats)[0]

    rows = [
        {"From launch to": "An empty window with pyqtgraph", "s": seconds(EMPTY_WINDOW, repeats=5)},
        {"From launch to": "The start page", "s": seconds(OUR_WINDOW, repeats=5)},
    ]
    for name in EXAMPLES:
        first_plots = seconds(OUR_WINDOW, name, repeats=2)
        rows.append({"From launch to": f"The plots of example {name}", "s": first_plots})
    print_table(rows)


def write_cells(path):
    counts, labels = resampled("pbmc_facs", CELLS)
    cells = anndata.AnnData(counts)
    cells.obs["label"] = labels
    cells.obs["sample"] = [f"sample {index % 8}" for index in range(CELLS)]
    cells.write_h5ad(path)


def watch(window, seconds=None):
    """Run the event loop until all is quiet or time is up. Its duration and longest gap."""
    loop, timer = QEventLoop(), QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
    ticks = [time.perf_counter()]

    def tick():
        ticks.append(time.perf_counter())
        quiet = not running_jobs() and (window.session is None or window.session.scheduler.idle)
        if quiet or (seconds and ticks[-1] - ticks[0] > seconds):
            loop.quit()

    timer.timeout.connect(tick)
    timer.start()
    loop.exec()
    return ticks[-1] - ticks[0], max(b - a for a, b in itertools.pairwise(ticks))


def job_row(window, name, start):
    """Cancel the job early, later and later again, and then let it run for up to eight seconds."""
    stalls, cancels = [], []
    before = window.session and window.session.project
    for delay in (0.05, 0.3, 1.0, 8):
        if before:
            window.session.update(before)
        start()
        seconds, stall = watch(window, delay)
        stalls.append(stall)
        if seconds <= delay:
            break
        window.activity.cancel_button.click()
        cancels.append(watch(window)[0])
    return {
        "Job": name,
        "Longest stall, ms": round(1000 * max(stalls)),
        "Slowest Cancel, ms": round(1000 * max(cancels)) if cancels else "–",
    }


def write_document(output, project, runner, folder, progress):
    path = Path(tempfile.mkdtemp(dir=folder), f"a{output.suffix}")
    export(output, make(output, project, runner, progress).value, path, progress)


def jobs(window, title, path, folder):
    rows = [job_row(window, f"{title}: open", lambda: window.open_paths([path]))]
    session = window.session
    for name, step in session.project.steps.items():
        if name == "placement":
            session.update(with_more_files(session.project, [path], placed=True))
        if step.stored and session.project.pending([name]):
            window.workspace.show_group(step.dock)
            watch(window)
            row = job_row(window, f"{title}: {step.title}", lambda name=name: session.run(name))
            rows.append(row)
    project, runner = session.project, session.runner
    writers = {"save": lambda progress: save_project(project, folder / "a.cytarium", progress)}
    for name, handover in HANDOVERS.items():
        writers[name] = lambda progress, h=handover: h.write(
            project, runner, folder / f"a{h.suffix}", progress
        )
    for name, output in outputs_for(project.kind).items():
        if output.suffix is not None and name != "gates":
            writers[name] = partial(write_document, output, project, runner, folder)
    for name, write in writers.items():
        rows.append(job_row(window, f"{title}: {name}", lambda w=write: session.work("Writing", w)))
    window.close_project()
    return rows


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["CYTARIUM_HOME"] = scratch
        if "--jobs" not in sys.argv:
            launches()
        write_cells(folder / "cells.h5ad")
        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, scratch)
        application = QApplication([])
        set_up(application)
        dialogs.ask = lambda *_: "Discard"
        window = MainWindow()
        window.resize(1366, 740)
        window.show()
        watch(window)
        QTest.qWait(500)
        rows = jobs(window, "Yeast", DATA / "cytometry" / "yeast_ip_timecourse", folder)
        rows += jobs(window, f"{CELLS:,} cells", folder / "cells.h5ad", folder)
        print_table(rows)
        window.close()


if __name__ == "__main__":
    main()
