import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from support import harness


def test_every_dependency_is_pinned_to_a_version_that_the_project_allows():
    lines = (harness.DEPLOY / "constraints.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    pins = {canonicalize_name(name): version for name, version in pins.items()}
    project = tomllib.loads((harness.DEPLOY.parent / "pyproject.toml").read_text())["project"]
    for requirement in map(Requirement, project["dependencies"]):
        assert pins[canonicalize_name(requirement.name)] in requirement.specifier, requirement
