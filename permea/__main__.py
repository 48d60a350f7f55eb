"""`python -m permea` is the `permea` command."""

from permea.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
