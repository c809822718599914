"""Keeps OpenSSL, which takes 5 MB, out of an agent that makes no TLS connection.

`hashlib` and paho load it whether or not it is used, so this must run before they are imported.
"""

import sys
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

# What paho, asyncio and this package look up in `ssl` on a plain connection, only to find that it does not apply.
_COMPARED = (
    "SSLSocket",
    "SSLError",
    "SSLCertVerificationError",
    "SSLWantReadError",
    "SSLWantWriteError",
    "SSLSyscallError",
)


def use_built_in_hashes() -> None:
    """Have `hashlib` use Python's own code, where this Python has it."""
    if "hashlib" not in sys.modules and (find_spec("_sha2") or find_spec("_sha256")):
        sys.modules["_hashlib"] = None  # type: ignore[assignment]


def leave_out_tls() -> None:
    """Put a stand-in in the place of `ssl`. Whoever asks it for anything else gets the real module's."""
    stand_in = ModuleType("ssl")

    def from_real_module(name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        if sys.modules["ssl"] is stand_in:
            del sys.modules["ssl"]
        return getattr(import_module("ssl"), name)

    vars(stand_in).update({name: type(name, (Exception,), {}) for name in _COMPARED}, __getattr__=from_real_module)
    sys.modules.setdefault("ssl", stand_in)
