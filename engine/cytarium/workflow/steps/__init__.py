"""The steps of each kind of analysis. Docks list them in this order."""

from cytarium.workflow.steps import clustering, deef, deef_extras, preprocessing, reading

MODULES = (reading, preprocessing, clustering, deef, deef_extras)
