"""The pages that cannot be declared as figures and tables: sheets, gates and the like."""

from cytarium_desktop.editors import clustering, data, preprocessing

EDITORS = (*data.EDITORS, *preprocessing.EDITORS, *clustering.EDITORS)
