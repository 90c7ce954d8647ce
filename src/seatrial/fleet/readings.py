"""Constraints judged against values read from the cluster, on every node and not just one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from seatrial.fleet.cohorts import Cohort, group, names
from seatrial.fleet.nodes import Node
from seatrial.fleet.snapshot import Snapshot
from seatrial.fleet.systems import os_release
from seatrial.recipes import paths
from seatrial.recipes.checks import Validator
from seatrial.recipes.recipe import Requirement
from seatrial.verdicts import Finding, Verdict, fault, unknown
from seatrial.wording import count, some

Values = Mapping[Any, Sequence[str]]
"""Each text or number seen, with the nodes that have it. None is no reading."""

_NODE_READERS: dict[str, Callable[[Node], str | None]] = {
    paths.OS_ID: lambda node: os_release(node.os_image)[0],
    paths.OS_VERSION: lambda node: os_release(node.os_image)[1],
    paths.KERNEL: lambda node: node.kernel,
}


def constraint_row(requirement: Requirement, value: str | None, met: bool | None) -> dict[str, Any]:
    """An entry of a result's `constraints`, which the evidence replays against the recipe."""
    return {
        "name": requirement.name,
        "measured": value,
        "required": requirement.value,
        "source": requirement.source,
        "met": met,
    }


@dataclass
class Judgement:
    """Collects the outcome of several constraints."""

    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    rows: list[dict[str, Any]] = field(default_factory=list)

    def judge(self, requirement: Requirement, values: Values) -> None:
        for reading, nodes in (values or {None: ()}).items():
            value = None if reading is None else str(reading)
            on = f" on {some(nodes)}" if nodes else ""
            needs = f"needs {requirement.describe()}"
            met, why = None, "could not be read"
            try:
                met = None if value is None else requirement.holds(value)
            except ValueError as error:
                why = str(error) if value else why
            self.rows.append(constraint_row(requirement, value, met))
            if met is None:
                text = f"{requirement.name}{on} {why}; it {needs}"
                self.add(requirement, unknown(text, nodes, reason=f"{requirement.name} {why}"))
            elif not met:
                advice = requirement.remediation or "change the cluster, or the recipe"
                shown = f"{value} {requirement.comparison.unit or ''}".rstrip()
                text = f"{requirement.name} is {shown}{on}, {needs}; {advice}"
                reason = f"{requirement.name} is {shown}, {needs}"
                figures = {"measured": shown, "required": requirement.describe()}
                self.add(requirement, fault(text, nodes, reason=reason, remedy=advice, **figures))

    def add(self, requirement: Requirement, finding: Finding) -> None:
        if requirement.severity == "warning":
            self.notes.append(f"warning: {finding.text}")
        else:
            self.findings.append(finding)


def judge_constraints(
    requirements: Sequence[Requirement],
    snapshot: Snapshot,
    cohort: Cohort | None,
    validators: Sequence[Validator] = (),
) -> Verdict:
    """The constraints that no other check of the recipe judges."""
    judgement, nodes = Judgement(), cohort.nodes if cohort else ()
    for requirement in requirements:
        if requirement.name == paths.SERVER_VERSION:
            judgement.judge(requirement, {snapshot.server_version: ()})
        elif read := _NODE_READERS.get(requirement.name):
            judgement.judge(requirement, _by_value(nodes, read))
        elif requirement.name == paths.NODE_LABEL:
            judgement.judge(requirement, _by_value(nodes, _label_reader(requirement.value)))
        elif requirement.name in paths.AICR_PARAMETERS:
            judgement.notes.append(
                f"{requirement.name} (set by {requirement.source}) chooses AICR's launcher and "
                "is not used; the all-reduce runs as the machine's shape and spec.nccl say"
            )
        else:
            judges = [v.check for v in validators if requirement.name in v.constraints]
            why = f"add check {judges[0]} to the recipe" if judges else "seatrial cannot read it"
            text = f"{requirement.name} {requirement.describe()} was not judged: {why}"
            judgement.add(requirement, unknown(text))
    rows = judgement.rows
    shown = [f"{r['name']} {r['measured'] or 'unknown'}, needs {r['required']}" for r in rows]
    return Verdict(
        "; ".join(shown) if 0 < len(shown) <= 2 else count(len(requirements), "constraint"),
        judgement.findings,
        {
            "constraints": rows,
            "measured": {row["name"]: row["measured"] for row in rows},
            "required": {requirement.name: requirement.value for requirement in requirements},
        },
        rows,
        judgement.notes,
    )


def _by_value(nodes: Sequence[Node], read: Callable[[Node], str | None]) -> Values:
    return {value: names(members) for value, members in group(nodes, read).items()}


def _label_reader(wanted: str) -> Callable[[Node], str]:
    key = wanted.strip().lstrip("!").partition("=")[0]
    return lambda node: f"{key}={node.labels[key]}" if key in node.labels else f"!{key}"
