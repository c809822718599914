"""Reads station files and the exports of portals and loggers. `read` runs the stages in order."""
