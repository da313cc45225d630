"""The figures, tables and files that results give. Tabs and the report follow this order."""

from cytarium.report.outputs import association, clustering, data, deef, mds, preprocessing, spade

MODULES = (data, preprocessing, clustering, deef, spade, mds, association)
