"""The command line."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence

from cytarium.errors import CytariumError, ParameterError


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:
        # Looking through the imported libraries for garbage took a quarter of a short run.
        gc.set_threshold(10_000, 10, 100)
        atexit.register(gc.freeze)

    from cytarium.cells import communities

    # Before the commands are loaded, which would take longer than its work.
    if arguments is None and sys.argv[1:] == [communities.COMMAND]:
        communities.serve()
        return 0

    from cytarium.cli.commands import ALL_FLAGS, app
    from cytarium.cli.terminal import say

    for stream in (sys.stdout, sys.stderr):
        # A Windows pipe has no θ, and that must not end a run.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        app(arguments)
    except CytariumError as error:
        flagged = isinstance(error, ParameterError) and error.field in ALL_FLAGS
        flag = f"--{getattr(error, 'field', '').replace('_', '-')}: " if flagged else ""
        say(f"Error: {flag}{error}", error=True)
        return 1
    except KeyboardInterrupt:
        say("Stopped.", error=True)
        return 130
    return 0
