"""Air-quality standards, and the grades and indices that they define. Pure, but for reading a standard's table."""

DEFAULT_STANDARD = "us-epa"
