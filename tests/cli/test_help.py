import os

import pytest
from typer.testing import CliRunner

from hazecast import __version__
from hazecast.cli.parser import COMMANDS, app


def test_help_lists_every_command_and_the_version_is_told(hazecast):
    listed = {line.split()[0] for line in hazecast("--help").stdout.partition("Commands:\n")[2].splitlines()}
    assert listed >= set(COMMANDS)
    assert hazecast("--version").stdout == f"hazecast {__version__}\n"


@pytest.mark.parametrize("command", sorted(COMMANDS.keys() - {"model", "station", "agent"}))
def test_help_has_an_example(command):
    assert f"hazecast {command}" in CliRunner().invoke(app, [command, "--help"]).output.partition("Example")[2]


@pytest.mark.parametrize("command", ["station rename", "station retire", "agent forget"])
def test_the_help_of_a_subcommand_has_an_example(command):
    assert f"hazecast {command}" in CliRunner().invoke(app, [*command.split(), "--help"]).output.partition("Example")[2]


def test_the_shell_completes_options(hazecast):
    typed = {"_HAZECAST_COMPLETE": "complete_bash", "COMP_WORDS": "hazecast doctor --b", "COMP_CWORD": "2"}
    assert hazecast(env=os.environ | typed).stdout == "--broker\n"
