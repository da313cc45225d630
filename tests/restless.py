"""A user who does anything at all, at any moment, and prefers what they have tried least."""

import random
import shutil
import time
from collections import Counter, defaultdict

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QDialog,
    QGraphicsView,
    QLineEdit,
    QMenu,
    QMessageBox,
    QPlainTextEdit,
    QSlider,
    QTabBar,
    QWidget,
)

from cytarium.teaching.built_in import built_in_lessons
from cytarium_desktop.background.jobs import work_under_way
from cytarium_desktop.editors.figures.sheet import Sheet
from cytarium_desktop.forms.form import Row
from cytarium_desktop.widgets import dialogs
from driving import shown

TEXTS = ("", "0", "2", "3", "0.5", "-1", "1e9", "CD3", "<b>$x$", "nan", "a/b", " ")
LEFT, Key, Held = Qt.MouseButton.LeftButton, Qt.Key, Qt.KeyboardModifier
KEYS = (
    *(Key.Key_Delete, Key.Key_F2, Key.Key_Return, Key.Key_Escape, Key.Key_Space),
    *(Key.Key_Up, Key.Key_Down, Key.Key_Left, Key.Key_Right, Key.Key_7),
)
FIELDS = (QComboBox, QAbstractSpinBox, QSlider, QLineEdit, QPlainTextEdit)
SURFACES = (QGraphicsView, QAbstractItemView, Sheet)
CONTROLS = (QAbstractButton, QTabBar, *FIELDS, *SURFACES)
PLACES = ("samples dock", "populations dock", "lesson bar", "lesson editor")
LONGEST_STAY = 8  # actions on one page, so that there are enough for all pages


class Restless:
    """`seen` holds the pages shown. `met` and `used` hold controls, by the place where they are."""

    def __init__(self, user, seed, folder, monkeypatch):
        self.user, self.window, self.qtbot = user, user.window, user.qtbot
        self.chance, self.folder = random.Random(seed), folder
        self.study, self.opened, self.on_this_page = None, 0, 0
        self.seen, self.tried = Counter(), Counter()
        self.met, self.used = defaultdict(set), defaultdict(set)
        monkeypatch.setattr(dialogs, "ask", lambda _, __, answers: self.chance.choice(answers))
        monkeypatch.setattr(dialogs, "choose_folder", lambda *_: self.some_folder())
        monkeypatch.setattr(dialogs, "choose_file", lambda *_: self.some_file())
        monkeypatch.setattr(dialogs, "choose_files", lambda *_: [self.some_file()])
        monkeypatch.setattr(dialogs, "choose_destination", self.destination)
        self.weights = {
            self.open: 1.2,
            self.close: 0.2,
            self.run: 3,
            self.cancel: 1.5,
            self.undo_or_redo: 5,
            self.save: 1,
            self.menu: 2.5,
            self.write_lesson: 0.5,
            self.turn_page: 4,
            self.work_on_the_page: 45,
            self.work_beside_the_page: 30,
            self.work_anywhere: 2,
            self.wait: 3,
        }

    def take_up(self, study):
        """From here on, what is opened is of this study."""
        self.study, before = study, self.window.session
        while self.window.session in (before, None):  # The question about saving may be cancelled.
            self.open_afresh()
            self.wait(20, lambda: self.window.session in (before, None) and work_under_way())

    def act(self):
        (action,) = self.chance.choices(list(self.weights), self.weights.values())
        if self.on_this_page >= LONGEST_STAY:
            action = self.turn_page
        self.on_this_page += 1
        if popup := QApplication.activePopupWidget():
            self.answer(popup)
        else:
            (action if self.window.session else self.open)()
        self.qtbot.wait(self.chance.choice([1, 1, 30]))

    def wait(self, seconds=1.0, busy=work_under_way):
        end = time.monotonic() + seconds
        self.qtbot.wait(10)
        while busy() and time.monotonic() < end:
            self.qtbot.wait(10)

    def least(self, counts, things, key):
        """One of those that were chosen least often."""
        fewest = min(counts[key(each)] for each in things)
        chosen = self.chance.choice([each for each in things if counts[key(each)] == fewest])
        counts[key(chosen)] += 1
        return chosen

    def some_folder(self):
        folders = [path for path in self.study.files if path.is_dir()]
        return self.chance.choice([*folders, self.folder, None])

    def some_file(self):
        return self.chance.choice([*self.study.files, *sorted(self.folder.iterdir())])

    def destination(self, parent, title, stem, formats):
        return self.folder / f"{self.chance.randrange(3)}{self.chance.choice(list(formats))}"

    def open_afresh(self):
        if self.study.project is None:
            self.window.begin_lesson(self.least(self.tried, list(built_in_lessons()), str))
        else:
            self.opened += 1
            copy = self.folder / f"{self.study.name} {self.opened}.cytarium"
            self.window.open_paths([shutil.copy(self.study.project, copy)])

    def open(self):
        luck, saved = self.chance.random(), sorted(self.folder.glob(f"{self.study.name} *"))
        if luck < 0.7 or not saved:
            self.open_afresh()
        else:
            self.window.open_paths([self.chance.choice(saved if luck < 0.85 else self.study.files)])
        self.wait(self.chance.choice([0.05, 2]))

    def close(self):
        self.trigger("File", "Close")

    def run(self):
        steps = self.user.project.steps
        self.window.session.run(self.chance.choice([name for name in steps if steps[name].stored]))

    def cancel(self):
        self.window.activity.cancel_button.click()

    def undo_or_redo(self):
        self.trigger("Edit", self.chance.choice(["Undo", "Undo", "Redo"]))

    def save(self):
        self.trigger("File", "Save")

    def write_lesson(self):
        self.trigger("Help", "Write")

    def menu(self):
        starts = {"Export": "", "View": "", "File": ("A", "L"), "Help": ("Collect", "Go on")}
        title = self.chance.choice(["Export", *starts])
        self.trigger(title, starts[title])

    def trigger(self, menu, start):
        actions = [each for each in self.window.menus[menu].actions() if each.isVisible()]
        if actions := [each for each in actions if each.text().replace("&", "").startswith(start)]:
            self.least(self.tried, actions, lambda action: action.text()).trigger()

    def turn_page(self):
        """By the toolbar, the tab and the view's button, and then at once to work on it."""
        stack, kind = self.window.workspace, self.user.project.kind
        views = [(name, id) for name, tabs in stack.tabs.items() for id in tabs.views]
        name, id = self.least(self.seen, views, lambda view: (self.study.name, view[1]))
        stack.switches.actions()[list(stack.tabs).index(name)].trigger()
        tabs = stack.tabs[name]
        for index in range(tabs.count()):
            if tabs.views[id] in (views := tabs.widget(index).page.views):
                tabs.setCurrentIndex(index)
                tabs.widget(index).choices.button(views.index(tabs.views[id])).click()
        assert stack.current_view == id
        self.on_this_page = 0
        self.wait(1 if self.used[id] else 5)
        if self.window.workspace is stack:
            self.work_on_the_page()
        if not self.used[id] and self.study.kind == kind:
            # Random edits can leave a page empty, so it gets a second chance.
            self.take_up(self.study)
            self.window.workspace.view(id)
            self.wait(20)
            self.work_on_the_page()

    def work_on_the_page(self):
        stack = self.window.workspace
        if page := stack.currentWidget().built.get(stack.current_view):
            self.work_in(stack.current_view, page)

    def work_beside_the_page(self):
        stack, room = self.window.workspace, self.window.classroom
        docks = {f"{id} settings": dock for id, dock in stack.docks.items() if id in stack.tabs}
        parts = (stack.samples, getattr(stack, "populations", None), room.bar, room.editor)
        places = docks | dict(zip(PLACES, parts, strict=True)) | {"runs": stack.docks["runs"]}
        places |= {"question": self.window.question_bar, "notice": self.window.notice_bar}
        if names := [name for name, part in places.items() if part and part.isVisible()]:
            # These have the most controls.
            weights = [3 if name.endswith(("settings", "bar", "editor")) else 1 for name in names]
            (name,) = self.chance.choices(names, weights)
            self.work_in(name, places[name])

    def work_anywhere(self):
        self.work_in("anywhere", self.window)

    def work_in(self, place, part, kinds=CONTROLS):
        found = [each for each in part.findChildren(QWidget) if isinstance(each, kinds)]
        usable = {each: _name_of(each) for each in found if each.isVisible() and each.isEnabled()}
        if usable:
            self.met[place] |= set(usable.values())
            if self.chance.random() < 0.7:
                control = self.least(self.tried, list(usable), lambda each: (place, usable[each]))
            else:
                control = self.chance.choice(list(usable))
            self.used[place].add(usable[control])
            self.use(control)

    def use(self, control):
        match control:
            case QAbstractButton() if menu := getattr(control, "menu", lambda: None)():
                self.choose_from(menu)
            case QAbstractButton():
                control.click()
            case QComboBox() if control.count():
                control.setCurrentIndex(index := self.chance.randrange(control.count()))
                control.activated.emit(index)
            case QTabBar() if control.count():
                control.setCurrentIndex(self.chance.randrange(control.count()))
            case QAbstractSpinBox():
                control.stepBy(self.chance.randrange(-6, 7))
            case QSlider():
                control.setValue(self.chance.randint(control.minimum(), control.maximum()))
            case QLineEdit() | QPlainTextEdit():
                self.type_in(control)
            case QGraphicsView() | QAbstractItemView() | Sheet():
                self.point_at(control)

    def type_in(self, field):
        field.selectAll()
        self.qtbot.keyClick(field, Key.Key_Backspace)
        self.qtbot.keyClicks(field, self.chance.choice(TEXTS))
        self.qtbot.keyClick(field, Key.Key_Return)

    def point_at(self, view):
        """Click or drag, and then maybe go on with a key, a second click or the right button."""
        surface = view if isinstance(view, Sheet) else view.viewport()
        start = self.point_in(view, surface)
        end = self.chance.choice([start, self.point_in(view, surface)])
        held = self.chance.choice(
            [Held.NoModifier] * 4 + [Held.ControlModifier, Held.ShiftModifier]
        )
        self.qtbot.mousePress(surface, LEFT, held, start)
        self.qtbot.mouseMove(surface, end)
        self.qtbot.mouseRelease(surface, LEFT, held, end)
        match self.chance.randrange(6):
            case 0:
                self.qtbot.mouseDClick(surface, LEFT, pos=end)
                self.qtbot.mouseRelease(surface, LEFT, pos=end)
            case 1:
                self.qtbot.keyClick(view, self.chance.choice(KEYS))
            case 2:
                key = self.chance.choice([Key.Key_A, Key.Key_C, Key.Key_V, Key.Key_D])
                self.qtbot.keyClick(view, key, Held.ControlModifier)
            case 3 | 4:
                reason = QContextMenuEvent.Reason.Mouse
                event = QContextMenuEvent(reason, end, surface.mapToGlobal(end))
                QApplication.sendEvent(surface, event)
        if (editor := surface.findChild(QLineEdit)) and editor.isVisible():
            self.type_in(editor)

    def point_in(self, view, surface):
        """Most of a short table is blank, so in one it is on a row."""
        for _ in range(10):
            at = QPoint(*(self.chance.randrange(max(n, 1)) for n in surface.size().toTuple()))
            if not isinstance(view, QAbstractItemView) or view.indexAt(at).isValid():
                break
        return at

    def answer(self, popup):
        popup.hide()
        if isinstance(popup, QMenu):
            self.choose_from(popup, is_filled=True)

    def choose_from(self, menu, is_filled=False):
        if not is_filled:
            menu.aboutToShow.emit()
        usable = [a for a in menu.actions() if a.isEnabled() and a.isVisible() and a.text()]
        if usable:
            action = self.least(self.tried, usable, lambda action: action.text())
            self.choose_from(action.menu()) if action.menu() else action.trigger()

    def answer_dialogs(self):
        """From a timer, since some dialogs hold up whoever opened them."""
        for dialog in shown(QDialog):
            if not isinstance(dialog, QMessageBox):
                if self.chance.random() < 0.6:
                    self.work_in(type(dialog).__name__, dialog, (*FIELDS, QAbstractItemView))
                else:
                    self.chance.choice([dialog.accept, dialog.accept, dialog.reject])()
                return


def _name_of(control):
    """The same for this control in any project."""
    words = [type(control).__name__]
    if isinstance(control, QAbstractButton):
        words.append(control.text()[:12])
    parent = control
    while (parent := parent.parentWidget()) is not None:
        if isinstance(parent, Row):
            form = parent.parentWidget()
            words += [name for name, row in getattr(form, "rows", {}).items() if row is parent]
        elif hasattr(parent, "output"):
            words.append(parent.output.name)
    return " ".join(words)
