"""From launch to the start page, and from the click on each example to its first plots.

The click comes three seconds after the examples appear, in a new process, and writes the example's
files. A first plot may be a preview or a running fit. Without a display, use xvfb-run.
"""

import os
import shutil
import subprocess
import sys
import tempfile

from measuring import best_time, print_table

from cytarium.workflow.examples import EXAMPLES
from cytarium.workflow.writing import home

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
import os, sys, time
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QWidget
from cytarium_desktop.app import set_up
from cytarium_desktop.shell.main_window import MainWindow
application = QApplication([])
set_up(application)
window = MainWindow()
window.resize(1366, 740)
window.show()
application.processEvents()
if len(sys.argv) == 1:
    os._exit(0)

def await_examples():
    if window.start_page.example_buttons:
        QTimer.singleShot(3000, click)
    else:
        QTimer.singleShot(50, await_examples)

def click():
    clicked = time.perf_counter()
    window.open_example(sys.argv[1])
    await_plots(clicked)

def await_plots(clicked, first=None):
    found = window.findChildren(QWidget)
    panes = [each for each in found if type(each).__name__ == "Pane" and each.isVisible()]
    if not first and any(pane.value is not None for pane in panes):
        first = time.perf_counter() - clicked
    if panes and all(pane.value is not None and pane.notice.isHidden() for pane in panes):
        window.repaint()
        print(first, time.perf_counter() - clicked, flush=True)
        os._exit(0)
    QTimer.singleShot(50, lambda: await_plots(clicked, first))

await_examples()
application.exec()
"""


def seconds(*arguments, repeats):
    command = [sys.executable, "-c", *arguments]
    return best_time(lambda: subprocess.run(command, check=True, timeout=100), repeats)[0]


def from_click(example):
    command = [sys.executable, "-c", OUR_WINDOW, example]
    first, whole = map(float, subprocess.check_output(command, timeout=30).split())
    shutil.rmtree(home() / "recovery", ignore_errors=True)  # or the next window would offer it
    return {"Example": example, "First plot, s": first, "Whole page, s": whole}


def main():
    rows = [
        {"From launch to": "An empty window with pyqtgraph", "s": seconds(EMPTY_WINDOW, repeats=5)},
        {"From launch to": "The start page", "s": seconds(OUR_WINDOW, repeats=5)},
    ]
    print_table(rows)
    print()
    print_table([from_click(name) for name in sys.argv[1:] or EXAMPLES])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CYTARIUM_HOME"] = scratch
        subprocess.run([sys.executable, "-m", "cytarium", "warm-up"], check=True)
        main()
