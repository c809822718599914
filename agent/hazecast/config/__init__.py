"""The configuration file, and the stations and sources that it describes."""
