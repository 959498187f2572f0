"""One owner's policy and one cast of agents, in the words of any connector."""

from harness import PERMIT_ALL

OVERFLOWS = "context.now.hour + 9223372036854775807 + 1 < 0"


def forbid(name, annotations="", action="action", when=None):
    condition = f" when {{ {when} }}" if when else ""
    return f'@id("rule-{name}") {annotations} forbid (principal, {action}, resource){condition};'


def transform(kind, fields):
    return f'@transform("{kind}") @field_group("{fields}")'


def only(agent):
    return f'principal == Agent::"{agent}"'


def owner(connector):
    rules = [
        f'@id("rule-scope") permit (principal, action, resource) when {{ {connector.visible} }};'
    ]
    if connector.text_field:
        rules += [
            forbid("strip", transform("strip", connector.text_field), when=only("stripped")),
            forbid("loose-cap", '@cap_limit("4")', connector.reads, only("capped")),
            forbid("tight-cap", '@cap_limit("3")', connector.reads, only("capped_by_owner")),
        ]
    return "\n".join(rules)


def agents(connector):
    """Each agent's own policy."""
    reads, writes, flagged = connector.reads, connector.writes, connector.flagged
    text, hold = connector.text_field, forbid("hold", '@approver("lead")', writes)
    masked = ", ".join([text, *connector.echoed_fields]) if text else None
    mask = transform("mask", masked) if masked else '@transform("mask")'
    restrictions = {
        "generous": [],
        "failing": [forbid("failing", when=f"({flagged}) && {OVERFLOWS}")],
        "masked": [forbid("mask", f'{mask} @pattern("email")', reads)],
        "held": [hold, forbid("frozen", action=writes, when=flagged)],
        "held_twice": [hold, forbid("second-hold", '@approver("auditor")', writes)],
    }
    # What is spent outlives a case, so each door has a spender of its own.
    for door in connector.doors:
        restrictions[f"spender_{door}"] = [forbid("budget", '@budget("2 per 1h")', writes)]
    if text:
        restrictions |= {
            "stripped": [forbid("redact", transform("redact", text), reads)],
            "redacted": [forbid("redact", transform("redact", text), reads)],
            "kept": [forbid("keep", transform("keep", "summary"), reads)],
            "capped": [forbid("cap", '@cap_limit("2")', reads)],
            "capped_by_owner": [forbid("cap", '@cap_limit("4")', reads)],
            "frozen": [forbid("frozen", action=writes, when=flagged)],
            "shy": [forbid("shy", transform("strip", text), reads, flagged)],
            "asking": [forbid("ask", '@approver("lead")', reads, flagged)],
        }
    if connector.clamp:
        restrictions["clamped"] = [forbid("clamp", f'@clamp("{connector.clamp}")', writes)]
    return {name: "\n".join([PERMIT_ALL, *rules]) for name, rules in restrictions.items()} | {
        "plain": None,
        "marker": None,
        "reader": f"permit (principal, {reads}, resource);",
        "narrow": f"permit (principal, action, resource) when {{ {flagged} }};",
    }
