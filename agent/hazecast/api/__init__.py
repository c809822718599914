"""The Python interface, with DataFrames in and out. The package `hazecast` exports its functions."""
