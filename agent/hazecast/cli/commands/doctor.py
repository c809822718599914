"""`hazecast doctor`."""

import json
import sys
from collections import Counter
from dataclasses import asdict
from typing import Annotated

import typer
from rich.console import Console
from typer import Option

from hazecast.cli.options.broker import BrokerOptions, OptionalConfig, find_target, reaches_broker
from hazecast.cli.options.common import JsonOption
from hazecast.cli.views.messages import plain
from hazecast.field.doctor.checks import examine
from hazecast.field.doctor.findings import Result

STYLES = {"ok": "green", "warn": "bold yellow", "fail": "bold red", "skip": "dim"}
TALLY: dict[Result, str] = {"fail": "failed", "warn": "to look at", "skip": "not checked", "ok": "fine"}


@reaches_broker
def doctor(
    options: BrokerOptions,
    config: OptionalConfig = None,
    seconds: Annotated[
        float, Option(min=0.1, max=7200, metavar="N", help="How long to wait for the sources to send.")
    ] = 10,
    as_json: JsonOption = False,
) -> None:
    """Check the set-up, and say what to fix. Exits 1 if a check fails.

    It is safe beside a running agent.

    \b
    Examples:
      hazecast doctor --config hazecast.toml
      hazecast doctor --broker 192.168.1.20 --username technician
    """
    console, findings = Console(soft_wrap=True), []
    target = find_target(config, options)
    if target.config:
        print(f"Checking, and waiting up to {seconds:g} s for the sources to send.", file=sys.stderr)
    for finding in examine(target, seconds):
        findings.append(finding)
        if not as_json:
            result = plain(f"{finding.result.upper():4}", STYLES[finding.result])
            console.print(result, plain(f"{finding.check + ':':14}", "bold"), plain(finding.text))
    counts = Counter(finding.result for finding in findings)
    if as_json:
        print(json.dumps({"schema": 1, "ok": not counts["fail"], "checks": list(map(asdict, findings))}, indent=2))
    else:
        print("\n" + ", ".join(f"{counts[result]} {words}" for result, words in TALLY.items()) + ".")
    if counts["fail"]:
        raise typer.Exit(1)
