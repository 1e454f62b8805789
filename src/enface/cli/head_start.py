"""Starting the helpers for a long video while this process is still importing its libraries."""

from contextlib import suppress
from pathlib import Path

from enface.core.errors import InputError
from enface.core.processes import start_helpers
from enface.core.threads import usable_cores

# Few videos have longer pieces, so few helpers start in vain. Any more are started later.
_SECONDS_A_HELPER = 12
_WARM_UP = "enface.face.tracking.piece_scan:load_kernels"


def start_helpers_for(source: Path) -> None:
    """What is wrong with the file is left for the task to say."""
    import av

    from enface.media.container import open_input, picture_stream
    from enface.media.joins import can_seek

    with suppress(InputError, OSError), open_input(source) as container:
        if picture_stream(container) and can_seek(container):
            pieces = (container.duration or 0) // (_SECONDS_A_HELPER * av.time_base)
            start_helpers(min(usable_cores(), pieces) - 1, _WARM_UP)
