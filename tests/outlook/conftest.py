import pytest

from hazecast.forecast.bundle import load_bundle


@pytest.fixture(scope="session")
def starter():
    return load_bundle().outlook
