"""The checks of `hazecast doctor`."""
