import os

import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(scope="session", autouse=True)
def scratch_home(tmp_path_factory):
    """The examples' data and recovery copies stay out of the user's own folders."""
    with pytest.MonkeyPatch.context() as patch:
        home = tmp_path_factory.mktemp("home")
        patch.setenv("CYTARIUM_HOME", str(home))
        yield home
