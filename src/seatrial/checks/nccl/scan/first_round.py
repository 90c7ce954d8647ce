"""Round 1: every node once, across as many switches as it can, and some pairs as controls."""

from collections import Counter
from collections.abc import Collection
from itertools import chain, zip_longest

from seatrial.checks.nccl.scan.topology import Group, Topology


def first_round(topology: Topology, trios: bool = True) -> list[Group]:
    controls = _controls(topology)
    taken = set(chain(*controls))
    nodes = [node for node in topology.nodes if node not in taken]
    half = len(nodes) // 2
    # A leaf's nodes meet many other leaves, so that one bad uplink does not cloud a second.
    leaves = topology.leaves(nodes[half:]).values()
    others = [node for node in chain(*zip_longest(*leaves)) if node]
    groups: list[Group] = []
    for node in reversed(nodes[:half]):  # The middle leaf has the fewest to choose from.
        partner = min(others[:64], key=lambda other: topology.tier((node, other)))
        others.remove(partner)
        groups.append((node, partner))
    if len(groups) > 2:
        _keep_some_in_their_half(topology, groups)
    if trios:
        groups[-1] += tuple(others)
    return groups + controls


def with_partners(topology: Topology, partners: Collection[str]) -> list[Group]:
    """Each of the other nodes with the nearest partner, as far as those go, and one control."""
    free = [node for node in topology.nodes if node in partners]
    subjects = [node for node in topology.nodes if node not in partners]
    groups: list[Group] = []
    while subjects and free:
        node = subjects.pop(0)
        partner = max(free, key=lambda other: topology.tier((node, other)))
        free.remove(partner)
        groups.append((node, partner))
    rest = subjects or free[:2]
    return [*groups, *zip(rest[::2], rest[1::2], strict=False)]


def _controls(topology: Topology) -> list[Group]:
    """A few pairs that cross no uplink, from the largest leaves."""
    pairs, leaves = len(topology.nodes) // 2, topology.leaves(topology.nodes).values()
    wanted = max(min(3, pairs // 2), pairs // 32) if topology.uplinks else 0
    controls: list[Group] = []
    while len(controls) < wanted and len(leaf := max(leaves, key=len)) > (2 if controls else 1):
        controls.append((leaf.pop(), leaf.pop()))
    return controls


def _keep_some_in_their_half(topology: Topology, groups: list[Group]) -> None:
    """Every pair joins the fleet's two halves, so one bad half would look like a uniform fleet.

    Some pairs therefore swap partners to stay in their half. They cross as many uplinks as
    before, unless one uplink joins the halves; even then each keeps half its traffic.
    """
    before = Counter(uplink for group in groups for uplink in topology.crossed(group))
    spare = Counter({link: max(times // 2, min(times - 1, 2)) for link, times in before.items()})
    may_lose = len(groups) in before.values()
    unswapped = list(range(len(groups) - 1, (len(groups) - 1) // 2, -1))
    for near in range(0, len(groups) // 2, 3):
        for far in unswapped[:32]:
            swapped = list(zip(groups[near], groups[far], strict=True))
            lost = Counter(u for g in (groups[near], groups[far]) for u in topology.crossed(g))
            lost -= Counter(u for group in swapped for u in topology.crossed(group))
            if lost <= spare and (may_lose or not lost):
                spare -= lost
                groups[near], groups[far] = swapped
                unswapped = [index for index in unswapped if not far - 3 < index <= far]
                break
