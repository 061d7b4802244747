import io
import sys

from bench.cli import main

if __name__ == "__main__":
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show must not cost the table.
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(main())
