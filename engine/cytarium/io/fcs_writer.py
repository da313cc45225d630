"""Writes events as an FCS 3.1 file."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from cytarium.arrays import Array
from cytarium.io.fcs_layout import HEADER_BYTES, LARGEST_HEADER_OFFSET

ORIGIN_KEYWORD = "CYTARIUM_ORIGIN"
"""Holds "simulated" or "artificial" in files whose events were not measured."""

POPULATION_KEYWORD = "CYTARIUM_POPULATION"
"""Names the population in files of exported events."""

# These describe how another file stored its values, and would misdescribe this one.
_STORAGE = re.compile(
    r"\$(P\d+(B|E|G|N|S|DATATYPE)|(BEGIN|END)(DATA|STEXT|ANALYSIS)"
    r"|BYTEORD|DATATYPE|MODE|NEXTDATA|PAR|TOT|TIMESTEP)"
)
_DELIMITERS = "|/\\!~^\f\x1e"


def write_fcs(
    path: str | Path,
    events: Array,
    names: Sequence[str],
    labels: Sequence[str] | None = None,
    keywords: Mapping[str, str] | None = None,
) -> None:
    """Store events × channels, in instrument units with time in seconds, as 32-bit floats.

    Of `keywords`, those about storage and scaling are dropped, so a source file's can be passed
    on whole. A channel's `$PnR` is its largest value unless `keywords` gives one.
    """
    values = np.ascontiguousarray(events, "<f4")
    if values.ndim != 2 or values.shape[1] != len(names):
        raise ValueError(f"{len(names)} names do not suit events of shape {values.shape}")
    pairs = _describe(values, names, labels or [""] * len(names))
    for name, value in (keywords or {}).items():
        if value and not _STORAGE.fullmatch(name.upper()):
            pairs[name.upper()] = value

    # Offsets have a fixed width, so that the length of TEXT does not depend on them.
    start = HEADER_BYTES + len(_text(pairs, 0, 0))
    last = start + values.nbytes - 1
    data = (start, last) if values.size else (0, 0)
    in_header = data if last <= LARGEST_HEADER_OFFSET else (0, 0)
    offsets = "".join(f"{offset:8d}" for offset in (HEADER_BYTES, start - 1, *in_header, 0, 0))
    with Path(path).open("wb") as file:
        file.write(f"FCS3.1    {offsets}".encode() + _text(pairs, *data))
        file.write(values.ravel().data)  # `tofile` does not say why it failed
        file.write(b"00000000")  # the standard's mark for "no checksum"


def _describe(values: Array, names: Sequence[str], labels: Sequence[str]) -> dict[str, str]:
    pairs = dict.fromkeys(
        ("$BEGINANALYSIS", "$ENDANALYSIS", "$BEGINSTEXT", "$ENDSTEXT", "$NEXTDATA"), "0"
    )
    pairs |= {"$BYTEORD": "1,2,3,4", "$DATATYPE": "F", "$MODE": "L", "$TIMESTEP": "1"}
    pairs |= {"$PAR": str(len(names)), "$TOT": str(len(values))}
    tops = values.max(axis=0, initial=0, where=np.isfinite(values))
    for number, (name, label, top) in enumerate(zip(names, labels, tops, strict=True), 1):
        described = {"N": name, "S": label, "B": "32", "E": "0,0", "R": str(int(top) + 1)}
        pairs |= {f"$P{number}{letter}": text for letter, text in described.items() if text}
    return pairs


def _text(pairs: Mapping[str, str], first: int, last: int) -> bytes:
    pairs = {"$BEGINDATA": f"{first:012d}", "$ENDDATA": f"{last:012d}", **pairs}
    fields = [field for pair in pairs.items() for field in pair]
    # Readers disagree about doubled delimiters, so the rarest character is taken.
    delimiter = min(_DELIMITERS, key="".join(fields).count)
    escaped = (field.replace(delimiter, delimiter * 2) for field in fields)
    return f"{delimiter}{delimiter.join(escaped)}{delimiter}".encode()
