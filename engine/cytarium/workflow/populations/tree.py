"""Edits of a project's tree of populations, which keep the rest of the project in step.

Clustering a cluster again would make the steps a circle. So the tree holds clusters and labels by
value, as settings, and these functions put them there.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import cast

import numpy as np

from cytarium.cells import edits
from cytarium.cells.all_populations import key_of_cluster, title_of_cluster
from cytarium.cells.clusters import Clusters, Naming
from cytarium.cells.events.fit import EventFit
from cytarium.errors import ParameterError
from cytarium.prepare.gates import ALL_CELLS, ALL_EVENTS, Gate, Nearest, Shape
from cytarium.prepare.gating.members import members_of
from cytarium.prepare.hierarchy import Gating, Hierarchy
from cytarium.workflow.project import Project
from cytarium.workflow.steps import layouts

STEP = "populations"
LABELS = "labels"
"""The entry of `Gating.taken` that is not a cluster's."""


def tree_of(project: Project) -> Hierarchy:
    gating = project.settings.get(STEP, Gating())
    assert isinstance(gating, Gating)
    return Hierarchy(gating, root=ALL_CELLS if project.kind == "cells" else ALL_EVENTS)


def with_tree(project: Project, gating: Gating) -> Project:
    """Take an edited tree. A cluster that was renamed or deleted there loses its old name too."""
    before, after = tree_of(project), Hierarchy(gating)
    made = []
    for gate in (gate for gate in before.gating.gates if gate.source == "cluster"):
        now = next((each for each in gating.gates if each.follows == gate.follows), None)
        if gate.follows and (name := now.name if now else "") != gate.name:
            made += _renaming(project, gate, name)
    if made:
        project = project.changed("clusters", edits=(*_edits(project), *made))
    return _with_gating(project, after.gating)


def with_named_clusters(project: Project) -> Project:
    """The tree takes up what has changed in the current clustering's names since it last did.

    Call it after every edit and run. A population whose name waits for a cluster like its own stays
    as it is, and so do those of other fits. The very same project comes back if nothing is new.
    """
    if "clusters" not in project.steps or not (run := project.current_run("clusters")):
        return project
    clusters: Clusters = run.result
    before = gating = tree_of(project).gating
    taken = dict(gating.taken)
    for naming in (naming for naming in clusters.namings if naming.number):
        if (earlier := taken.get(naming.key, "")) != (state := f"{naming.mark} {naming.name}"):
            gating = _with_naming(project, gating, naming, earlier.startswith(naming.mark))
            taken[naming.key] = state
    for key in taken.keys() - {LABELS, *(naming.key for naming in clusters.namings)}:
        del taken[key]
        gating = without_idle(project, gating, [g.id for g in gating.gates if g.follows == key])
    return project if taken == before.taken else _with_gating(project, gating.changed(taken=taken))


def only_names_differ(one: Project, other: Project) -> bool:
    """Whether populations or clusters were named or renamed, and nothing else was changed."""

    def nameless(project: Project, step: str) -> object:
        own = project.settings[step]
        if isinstance(own, edits.CutParameters):
            return own.changed(edits=tuple(e for e in own.edits if e.action != "rename"))
        if isinstance(own, Gating):
            return own.changed(gates=tuple(gate.changed(name=str(gate.id)) for gate in own.gates))
        if name := getattr(own, "population", None):
            return own.changed(population=None), tree_of(project).called(name)
        return own

    changed = one.settings_changed_from(other).keys() - {layouts.STEP}
    same = (nameless(one, step) == nameless(other, step) for step in changed)
    return bool(changed) and one.files == other.files and all(same)


def has_names(project: Project) -> bool:
    """Whether cutting the fit could change the tree."""
    taken = tree_of(project).gating.taken.keys() - {LABELS}
    return "clusters" in project.steps and bool(taken or _edits(project))


def with_cluster(
    project: Project, cluster: int | str, of: Project | None = None
) -> tuple[Project, int]:
    """With one of the current clusters in the tree, named or not, and its id there.

    `of` has the clustering, if `project` is about to replace it.
    """
    of, gating = of or project, tree_of(project).gating
    if (run := of.current_run("clusters")) is None:
        raise ParameterError("population", "There are no current clusters.", "Cluster first.")
    clusters: Clusters = run.result
    number = clusters.number_of(cluster)
    key = key_of_cluster(clusters, number)
    if not any(gate.follows == key for gate in gating.gates):
        naming = Naming(key, title_of_cluster(clusters.name_of(number)), "", number)
        gating = _with_naming(of, gating, naming, False)
    return _with_gating(project, gating), next(g.id for g in gating.gates if g.follows == key)


def without_idle(project: Project, gating: Gating, gates: list[int]) -> Gating:
    """Without `gates`, unless something else is made from them or a step works on one."""
    tree = Hierarchy(gating)
    used = {gate for _, name in populations_named(project) for gate in tree.called(name)}
    idle = tree.with_dependants(gates) == set(gates) and used.isdisjoint(gates)
    return gating.removed(gates) if idle and gates else gating


def populations_named(project: Project) -> Iterator[tuple[str, str]]:
    """The steps that work on a population, each with what it calls that."""
    for step, parameters in project.settings.items():
        if name := getattr(parameters, "population", None):
            yield step, name


def _with_gating(project: Project, gating: Gating) -> Project:
    """Steps and pages name their population, so they are told what it is called from now on."""
    before, after = tree_of(project), Hierarchy(gating)
    if gating == before.gating:
        return project

    def followed(name: str | None) -> str | None:
        with suppress(ParameterError):
            gate = before.find(name)
            if gate is not None and gate in after and after.called(name) != [gate]:
                return after.reference(gate)
        return name

    project = project.with_settings({STEP: gating})
    for step, name in list(populations_named(project)):
        project = project.changed(step, population=followed(name))
    kept = cast(layouts.Layouts, project.settings[layouts.STEP]).following(followed)
    project = project.with_settings({layouts.STEP: kept})
    shown = project.display.get("population")
    return project.with_display({"population": followed(shown)}) if shown else project


def _with_naming(project: Project, gating: Gating, naming: Naming, same_members: bool) -> Gating:
    fit_step = project.steps["clusters"].inputs[0]
    fit, clusters = (project.current_run(step).result for step in (fit_step, "clusters"))  # type: ignore[union-attr]
    tree = Hierarchy(gating)
    parent = tree.find(getattr(project.settings[fit_step], "population", None))
    gate = next((gate for gate in gating.gates if gate.follows == naming.key), None)
    if gate and parent in tree.with_dependants([gate.id]):
        return gating
    if gate and same_members:
        parent, shape = gate.parent, gate.shape
    else:
        shape = _shape_of(fit, clusters, naming.number)
        gating = gating.with_centres([fit.defining_centres] if isinstance(shape, Nearest) else [])
    siblings = {other.name for other in tree.children(parent) if other is not gate}
    name = naming.name
    if name in siblings:
        name = gating.free_name(name if name.startswith("Cluster ") else f"{name} cluster", parent)
    colour = clusters.colours[clusters.numbers.index(naming.number)]
    if gate:
        return gating.replaced(gate.changed(name=name, parent=parent, shape=shape, colour=colour))
    return gating.added(name, parent, shape, source="cluster", colour=colour, follows=naming.key)


def _shape_of(fit: object, clusters: Clusters, number: int) -> Shape:
    """Whole microclusters are told by their centres, which serve for other files too."""
    members = clusters.labels == number
    if isinstance(fit, EventFit) and fit.defining_centres:
        own = members[clusters.roster.kept]
        chosen = np.bincount(fit.microclusters[own], minlength=fit.max_k) > 0
        if np.array_equal(chosen[fit.microclusters], own):
            return Nearest(centres=fit.defining_centres.key, chosen=np.flatnonzero(chosen).tolist())
    return members_of(clusters.roster.layout, members)


def _renaming(project: Project, gate: Gate, name: str) -> list[edits.Edit]:
    if name.isdecimal():
        cause = f"{name} would be mistaken for a cluster number."
        raise ParameterError("gates", cause, "Add a word to the name.")
    if gate.follows in tree_of(project).gating.taken:
        return [edits.renamed_by_key(gate.follows, name)]
    if run := project.current_run("clusters"):
        clusters: Clusters = run.result
        for number in clusters.numbers:
            named = name or not clusters.name_of(number).isdecimal()
            if named and key_of_cluster(clusters, number) == gate.follows:
                return [edits.rename(clusters, number, name)]
    return []


def _edits(project: Project) -> tuple[edits.Edit, ...]:
    parameters = project.settings["clusters"]
    assert isinstance(parameters, edits.CutParameters)
    return parameters.edits
