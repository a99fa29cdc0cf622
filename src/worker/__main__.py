"""bergd's compaction worker: it rewrites the Parquet files of each task into one."""

import contextlib
import os
import sys

from channel import Channel
from memory import Watchdog

OLDEST_PYARROW = 24
CODE_FD = 3  # where the daemon passes this program


def give_way() -> None:
    """The daemon comes first, for the processor and when memory runs out."""
    os.nice(10)
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")


def main() -> int:
    # The daemon's libraries may have left sockets open across the exec.
    os.closerange(CODE_FD + 1, os.sysconf("SC_OPEN_MAX"))
    channel = Channel()
    give_way()
    # Arrow's own allocator keeps some 50 MiB more of what has been freed.
    os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"
    need = f"Compaction needs PyArrow {OLDEST_PYARROW} or newer"
    try:
        import pyarrow

        if int(pyarrow.__version__.partition(".")[0]) < OLDEST_PYARROW:
            channel.send({"error": f"{need}, and this Python has {pyarrow.__version__}."})
            return 1
        from rewrite import answer
    except ImportError as error:
        channel.send({"error": f"{need}, which this Python cannot import ({error})."})
        return 1
    pyarrow.set_cpu_count(1)
    channel.send({"ready": f"PyArrow {pyarrow.__version__}"})
    watchdog = Watchdog(channel.send)
    for line in channel.lines():
        channel.send(answer(line, channel.send, watchdog))
    return 0


if __name__ == "__main__":
    sys.exit(main())
