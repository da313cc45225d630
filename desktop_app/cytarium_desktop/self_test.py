"""The window's half of `cytarium self-test`."""

from cytarium_desktop.main_window import MainWindow


def self_test() -> int:
    window = MainWindow()
    window.show()
    return 0 if window.isVisible() and window.close() else 1
