"""Makes installed packages importable in a process that `launch.py` started without them."""

import sys


def enable() -> None:
    if sys.flags.no_site and "site" not in sys.modules:
        import site

        site.main()
