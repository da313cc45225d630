"""The page of clusters: their embedding, and the list in which they are named, merged and split."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QGridLayout, QMenu, QPushButton, QSplitter, QVBoxLayout, QWidget

from cytarium.arrays import Array
from cytarium.cells import edits
from cytarium.cells.clusters import Clusters
from cytarium.cells.expression.fit import recluster
from cytarium.errors import CytariumError
from cytarium.parameters import Choices
from cytarium.prepare.hierarchy import Gating
from cytarium.progress import Progress
from cytarium.report.catalogue import make, output_named
from cytarium.workflow.populations.entries import gate_of_shown
from cytarium.workflow.populations.tree import tree_of, with_tree
from cytarium.workflow.step import Mode
from cytarium.workflow.steps.shown import labels_stand_in
from cytarium_desktop.background.jobs import Task
from cytarium_desktop.editors.clusters import actions
from cytarium_desktop.editors.clusters.lasso import Lasso
from cytarium_desktop.editors.clusters.picture import MAP, POPULATION, ClusterPicture
from cytarium_desktop.editors.clusters.suggested import SuggestedNames
from cytarium_desktop.editors.clusters.table import ClusterTable
from cytarium_desktop.forms.form import Form
from cytarium_desktop.session.session import Session
from cytarium_desktop.session.view import SessionView
from cytarium_desktop.widgets.buttons import button
from cytarium_desktop.widgets.numbers import WholeNumberBox
from cytarium_desktop.widgets.text import plain_label, show_text

SHOWN = "shown_clusters"
MOST_SUBCLUSTERS = 50
PICTURE_WIDTH, LIST_WIDTH = 470, 380


class ClustersPage(SessionView):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._picked_cluster: object = None
        self._picked_population = session.project.display.get("population")
        self.picture = ClusterPicture(session)
        self.panes, self.options = self.picture.panes, self.picture.options
        self.source = Form({"cell_types": Gating.model_fields["cell_types"]}, bar=True)
        self.source.edited.connect(self._choose_labels)
        self.source.hide()
        self._offering = Task(self)
        self._offered: object = None
        self.notice = plain_label(role="notice")
        self.back_button = button(
            f"Back to all {session.project.kind}", partial(actions.cluster_again, session, None)
        )
        self.table = ClusterTable()
        self.table.name_typed.connect(self._rename)
        self.table.cellClicked.connect(self._row_clicked)
        self.table.itemSelectionChanged.connect(self._enable_buttons)
        self.table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.table.customContextMenuRequested.connect(self._pop_up)
        self.suggested = SuggestedNames(session, self.table)
        self.rename_button = button(
            "Rename", self.table.edit_name, "A cluster with a name enters the tree of populations."
        )
        self.merge_button = button(
            "Merge", self._merge, "Make one of the clusters selected with Ctrl or ⌘."
        )
        self.lasso_button = QPushButton("Lasso")
        self.lasso_button.setCheckable(True)
        self.lasso_button.setToolTip("Drag around cells on the embedding to make them a cluster.")
        self._lassos = [Lasso(pane.figure_view) for pane in self.panes.values()]
        for lasso in self._lassos:
            lasso.drawn.connect(self._lassoed)
            self.lasso_button.toggled.connect(lasso.arm)
        self.recluster_button = button(
            "Split",
            self._recluster,
            "Cluster the selected clusters' cells afresh, on the genes that vary among them.",
        )
        self.subclusters = WholeNumberBox(1, MOST_SUBCLUSTERS)
        self.subclusters.setPrefix("into ")
        self.subclusters.refused.connect(partial(show_text, self.notice))
        self.subclusters.setSpecialValueText("into any number")
        self.subclusters.setAccessibleName("Number of clusters to split into")
        self.more_button = QPushButton("More")
        self.menu = QMenu(self)
        self.menu.aboutToShow.connect(self._fill_menu)
        self.more_button.setMenu(self.menu)
        self._lay_out()

    def refresh(self) -> None:
        project, runner = self.session.project, self.session.runner
        pending = project.pending([SHOWN])
        if any(step.mode is not Mode.AUTOMATIC for step in pending):
            self._show_nothing("")
        elif pending and (error := self.session.scheduler.error_of("clusters")):
            self._show_nothing(str(error))
        elif not pending:
            output = output_named(project.kind, "cluster_summary")
            needs = [need.rstrip("?") for need in output.needs]
            self.fetch(
                project.version_of(needs),
                lambda progress: (
                    runner.result(project, SHOWN, progress),
                    make(output, project, runner, progress).value,
                ),
                lambda found: self._show(*found),
            )
        self._offer_labels()
        self._follow_picks()
        self._enable_buttons()

    def show_problem(self, error: CytariumError) -> None:
        self.table.show_nothing()
        show_text(self.notice, str(error))

    @property
    def _are_labels(self) -> bool:
        return labels_stand_in(self.session.project.settings)

    def _show_nothing(self, reason: str) -> None:
        self.forget()
        self.table.show_nothing()
        show_text(self.notice, reason)

    def _show(self, clusters: Clusters, summary: Any) -> None:
        self.table.show_clusters(clusters, summary)
        within = clusters.roster.population.rpartition("/")[2]
        show_text(self.notice, " ".join([*[f"Within {within}."] * bool(within), *clusters.notes]))
        self._follow_picks()
        self._enable_buttons()

    def _offer_labels(self) -> None:
        """A file's own labels can stand in for the clusters of cells."""
        project, runner = self.session.project, self.session.runner
        chosen = tree_of(project).gating.cell_types

        def offer(choices: dict[str, Choices]) -> None:
            self.source.offer(choices)
            self.source.show_values({"cell_types": tree_of(self.session.project).gating.cell_types})
            self.source.setVisible(len(choices["cell_types"].values) > 1)

        self.source.show_values({"cell_types": chosen})
        if project.kind == "cells" and (version := project.version_of(["matrix"])) != self._offered:
            self._offered = version
            step = project.steps["populations"]
            self._offering.start(lambda progress: runner.choices(project, step, progress), offer)

    def _choose_labels(self, field: str, column: str | None) -> None:
        self.session.set(f"Show {column or 'clusters'}", "populations", cell_types=column)

    def _follow_picks(self) -> None:
        """A population that is picked in the tree shows as its cluster, or else by its members."""
        display, clusters = self.session.project.display, self.table.clusters
        if clusters and (population := display.get("population")) != self._picked_population:
            self._picked_population = population
            gates = tree_of(self.session.project).called(population)
            own = [n for n in clusters.numbers if gates != [None] and [self._gate_of(n)] == gates]
            if own or gates == [None]:
                self.session.display(cluster=clusters.name_of(own[0]) if own else None)
                if self.picture.shown is self.panes[POPULATION]:
                    self.picture.show_pane(MAP)
            elif gates:
                self.picture.show_pane(POPULATION)
        picked = self.session.project.display.get("cluster")
        if clusters and picked != self._picked_cluster and picked in clusters.names:
            self._picked_cluster = picked
            self.table.selectRow(clusters.names.index(picked))

    def _gate_of(self, number: int) -> int | None:
        clusters = self.table.clusters
        return gate_of_shown(self.session.project, clusters, number) if clusters else None

    def _row_clicked(self, row: int) -> None:
        if clusters := self.table.clusters:
            self._picked_cluster = clusters.names[row]
            self.session.display(cluster=self._picked_cluster)

    def _enable_buttons(self) -> None:
        project, selected, editable = (
            self.session.project,
            self.table.selected,
            not self._are_labels,
        )
        fit = project.settings[project.steps["clusters"].inputs[0]]
        self.back_button.setVisible(bool(getattr(fit, "population", None)))
        self.rename_button.setEnabled(len(selected) == 1)
        self.merge_button.setEnabled(editable and len(selected) > 1)
        self.recluster_button.setEnabled(editable and bool(selected))
        self.subclusters.setEnabled(editable)
        self.more_button.setEnabled(
            len(selected) == 1 or bool(self._edits()) or self.suggested.has_own_table
        )
        can_lasso = editable and not project.pending([SHOWN, "shown_embedding"])
        self.lasso_button.setEnabled(can_lasso)
        self.lasso_button.setChecked(self.lasso_button.isChecked() and can_lasso)

    def _fill_menu(self) -> None:
        self.menu.clear()
        if len(selected := self.table.selected) == 1:
            gate, tree = self._gate_of(selected[0]), tree_of(self.session.project)
            if gate is not None or not self._are_labels:
                reference = f"Cluster {selected[0]}" if gate is None else tree.reference(gate)
                actions.add_population_actions(self.menu, self.session, reference)
                self.menu.addSeparator()
        if self.suggested.has_own_table:
            self.menu.addAction("Suggest from the built-in table", self.suggested.drop_own_table)
        clearing = self.menu.addAction("Clear all names, merges and splits", self._reset)
        clearing.setEnabled(bool(self._edits()) and not self._are_labels)

    def _pop_up(self, at: QPoint) -> None:
        self.menu.popup(self.table.viewport().mapToGlobal(at))

    def _edits(self) -> tuple[edits.Edit, ...]:
        parameters = self.session.project.settings["clusters"]
        assert isinstance(parameters, edits.CutParameters)
        return parameters.edits

    def _add_edit(self, title: str, make_edit: Callable[[Clusters, Progress], edits.Edit]) -> None:
        if (clusters := self.table.clusters) is not None:
            self.session.work(
                title,
                lambda progress: make_edit(clusters, progress),
                lambda edit: self.session.set(title, "clusters", edits=(*self._edits(), edit)),
            )

    def _rename(self, number: int, name: str) -> None:
        if not self._are_labels:
            self._add_edit("Rename cluster", lambda known, _: edits.rename(known, number, name))
        elif (gate := self._gate_of(number)) is not None:
            project = self.session.project
            try:
                renamed = with_tree(project, tree_of(project).gating.renamed(gate, name))
            except CytariumError as error:
                self.session.failed.emit(error)
            else:
                self.session.edit("Rename label", renamed)

    def _merge(self) -> None:
        chosen = self.table.selected
        self._add_edit("Merge clusters", lambda clusters, _: edits.merge(clusters, chosen))

    def _lassoed(self, outline: Array) -> None:
        self.lasso_button.setChecked(False)
        project, runner = self.session.project, self.session.runner

        def lasso(clusters: Clusters, progress: Progress) -> edits.Edit:
            cell_map = runner.result(project, "shown_embedding")
            return edits.lasso(clusters, cell_map.rows_inside(outline))

        self._add_edit("Lasso cells", lasso)

    def _recluster(self) -> None:
        project, runner, chosen = self.session.project, self.session.runner, self.table.selected
        k = self.subclusters.value() if self.subclusters.value() > 1 else None

        def split(clusters: Clusters, progress: Progress) -> edits.Edit:
            expression = runner.result(project, "matrix", progress.part(0, 0.1))
            fit = runner.result(project, "factors")
            return recluster(expression, fit, clusters, chosen, k, progress.part(0.1, 1))

        self._add_edit("Split clusters", split)

    def _reset(self) -> None:
        self.session.set("Clear edits", "clusters", edits=())

    def _lay_out(self) -> None:
        side = QWidget()
        self.column = QVBoxLayout(side)
        self.column.setContentsMargins(0, 4, 4, 4)
        for widget in (self.source, self.notice, self.back_button):
            self.column.addWidget(widget)
        self.column.addWidget(self.table, 1)
        self.column.addWidget(self.suggested)
        splitting = (self.lasso_button, self.recluster_button, self.subclusters)
        grid = QGridLayout()
        for place, control in enumerate(
            (self.rename_button, self.merge_button, self.more_button, *splitting)
        ):
            grid.addWidget(control, *divmod(place, 3))
        self.column.addLayout(grid)
        # Only some events are drawn, so they are split by gates, or clustered again.
        for control in splitting:
            control.setVisible(self.session.project.kind == "cells")
        splitter = QSplitter(childrenCollapsible=False)
        splitter.addWidget(self.picture)
        splitter.addWidget(side)
        splitter.setStretchFactor(0, 1)
        splitter.setSizes([PICTURE_WIDTH, LIST_WIDTH])
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(splitter)
