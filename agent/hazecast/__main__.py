"""Runs the command line as `python -m hazecast`."""

from hazecast.cli.main import main

if __name__ == "__main__":
    main()
