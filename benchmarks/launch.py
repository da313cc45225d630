"""From launch to the start page, and to each example's first plots.

Without a display, use xvfb-run.
"""

import os
import subprocess
import sys
import tempfile

from measuring import best_time, print_table

from cytarium.workflow.examples import EXAMPLES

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


def seconds(*arguments, repeats):
    command = [sys.executable, "-c", *arguments]
    return best_time(lambda: subprocess.run(command, check=True, timeout=100), repeats)[0]


def main():
    rows = [
        {"From launch to": "An empty window with pyqtgraph", "s": seconds(EMPTY_WINDOW, repeats=5)},
        {"From launch to": "The start page", "s": seconds(OUR_WINDOW, repeats=5)},
    ]
    for name in EXAMPLES:
        first_plots = seconds(OUR_WINDOW, name, repeats=3)
        rows.append({"From launch to": f"The plots of example {name}", "s": first_plots})
    print_table(rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CYTARIUM_HOME"] = scratch
        main()
