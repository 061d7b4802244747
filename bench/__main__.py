import gc
import io
import signal
import sys

from bench.cli import main
from bench.errors import Terminated


def _terminate(*_: object) -> None:
    raise Terminated


if __name__ == "__main__":
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show must not cost the table.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Plans, records and figures are many small objects, few of which are garbage.
    gc.set_threshold(200_000, 100)
    signal.signal(signal.SIGTERM, _terminate)
    sys.exit(main())
