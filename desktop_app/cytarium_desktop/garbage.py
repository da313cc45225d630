"""Collects garbage in the window's thread, since destroying a widget in a job's crashes Qt."""

import gc

from PySide6.QtCore import QObject, QTimer

from cytarium_desktop.jobs import work_under_way

MILLISECONDS_BETWEEN = 100
# A full collection takes over 0.1 s, so it waits until nothing has run for this many ticks.
QUIET_TICKS = 15


class Collector(QTimer):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent, interval=MILLISECONDS_BETWEEN)
        self._quiet_ticks = 0
        self.timeout.connect(self._collect)
        gc.disable()
        self.start()

    def _collect(self) -> None:
        self._quiet_ticks = 0 if work_under_way() else self._quiet_ticks + 1
        new_objects, young_collections, older_collections = gc.get_count()
        if self._quiet_ticks == QUIET_TICKS and older_collections > 2:
            gc.collect()
        elif new_objects > gc.get_threshold()[0]:
            gc.collect(1 if young_collections >= 2 else 0)
