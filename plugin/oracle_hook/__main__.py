"""The `oracle-hook` command."""

import sys


def main() -> int:
    arguments = sys.argv[1:]
    # A host reads exit 2 as "block" or "drop the prompt", so the hook never meets an argument parser.
    if arguments and arguments[0] in ("stop", "turn-start"):
        from oracle_hook.hook.entry import run_hook

        return run_hook(arguments[0], arguments[1:])

    try:
        from oracle_hook import libraries

        libraries.enable()
        from oracle_hook.cli.main import run_command

        return run_command(arguments)
    except KeyboardInterrupt:  # here, so that the imports are covered too
        print("oracle-hook: interrupted.", file=sys.stderr)
        return 130


if __name__ == "__main__":
    sys.exit(main())
