"""The command line."""

import atexit
import gc
import io
import sys
import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module

from cytarium.errors import CytariumError, ParameterError
from cytarium.report.files import painter

OBJECTS_BETWEEN_COLLECTIONS = 50_000
WRITE_RESULTS = ("cluster", "compare", "deef", "demo", "place", "run", "stats")


def main(arguments: Sequence[str] | None = None) -> int:
    """Without `arguments` it is the whole program, and so may set up the process."""
    if arguments is not None:
        return _run(arguments)
    if not sys.warnoptions:
        # Libraries warn programmers of old formats and missing glyphs. Users can mend neither.
        warnings.simplefilter("ignore")
    # Most objects are those of libraries and last until the end. Searching them for garbage,
    # while they load and again at exit, would be a fifth of a short command.
    gc.set_threshold(0)
    atexit.register(gc.freeze)

    command = sys.argv[1] if sys.argv[1:] else ""
    with painter.painting_aside() if command in WRITE_RESULTS else nullcontext():
        from cytarium.numerics import leiden

        # Our own child processes start before the commands are loaded, which they do not need.
        if child := {leiden.COMMAND: leiden, painter.COMMAND: painter}.get(command):
            gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
            child.serve()
            return 0
        import_module("cytarium.cli.commands")
        gc.freeze()
        gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
        return _run(sys.argv[1:])


def _run(arguments: Sequence[str]) -> int:
    from cytarium.cli.commands import ALL_FLAGS, app
    from cytarium.cli.flags import with_addresses_gathered
    from cytarium.cli.terminal import say
    from cytarium.decisions import Question

    for stream in (sys.stdout, sys.stderr):
        # A Windows pipe has no θ, and that must not end a run.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        app(with_addresses_gathered(arguments))
    except CytariumError as error:
        flagged = isinstance(error, ParameterError) and error.field in ALL_FLAGS
        flagged = flagged and not isinstance(error, Question)
        flag = f"--{getattr(error, 'field', '').replace('_', '-')}: " if flagged else ""
        say(f"Error: {flag}{error}", error=True)
        return 1
    except KeyboardInterrupt:
        say("Stopped.", error=True)
        return 130
    return 0
