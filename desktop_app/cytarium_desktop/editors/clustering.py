"""The hand-written pages of clustering."""

from cytarium_desktop.editor import Editor
from cytarium_desktop.editors.cluster_names import ClusterNames

EDITORS = (Editor("Clustering", "Name and merge", ("cells", "events"), ClusterNames, position=1),)
