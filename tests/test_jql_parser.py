"""Our JQL parser and printer against Atlassian's own parser, on seeded queries."""

import json
import os
import re
import subprocess

from harness import BINARY, DEPS, TESTS
from harness.jql_texts import Texts

OURS = [BINARY.parent / "examples/jql_trees"]
THEIRS = ["node", TESTS / "clients/jql.cjs"]
OPERATORS = {
    "=": "Equals",
    "!=": "NotEquals",
    "<": "Less",
    "<=": "LessOrEqual",
    ">": "Greater",
    ">=": "GreaterOrEqual",
    "~": "Contains",
    "!~": "NotContains",
    "in": "In",
    "not in": "NotIn",
    "is": "Is",
    "is not": "IsNot",
}
DIRECTIONS = {None: None, "ASC": False, "DESC": True}


def test_generated_queries_have_the_same_tree_before_and_after_printing():
    texts = Texts(1)
    queries = [texts.query() for _ in range(4000)]
    ours = ask(OURS, queries)
    assert [(query, answer) for query, answer in ours if "error" in answer] == []
    assert_atlassian_agrees(ours)


def test_whatever_we_accept_of_mutated_queries_atlassian_reads_alike():
    texts = Texts(2)
    ours = ask(OURS, [texts.mutant() for _ in range(20000)])
    accepted = [(query, answer) for query, answer in ours if "error" not in answer]
    assert 2000 < len(accepted) < 18000
    assert_atlassian_agrees(accepted)


def assert_atlassian_agrees(ours):
    written = [query for query, _ in ours]
    printed = [answer["printed"] for _, answer in ours]
    trees = [answer["tree"] for _, answer in ours]
    for (query, theirs), tree in zip(ask(THEIRS, written + printed), trees * 2, strict=True):
        assert "error" not in theirs, query
        assert in_our_form(theirs["tree"]) == tree, query


def ask(command, queries):
    """Pairs each query with the parser's answer."""
    lines = "".join(json.dumps(query) + "\n" for query in queries).encode()
    env = os.environ | {"NODE_PATH": str(DEPS / "node/node_modules")}
    output = subprocess.run(command, input=lines, env=env, stdout=subprocess.PIPE, check=True)
    return list(zip(queries, map(json.loads, output.stdout.splitlines()), strict=True))


def in_our_form(tree):
    order = [[field(name), DIRECTIONS[direction]] for name, direction in tree["order"]]
    return {"where": tree["where"] and condition(tree["where"]), "order": order}


def condition(node):
    match node:
        case [name, operator, value]:
            return [field(name), OPERATORS[operator], operand(value)]
        case {"not": inner}:
            return {"not": condition(inner)}
    return {joint: [condition(member) for member in members] for joint, members in node.items()}


def operand(node):
    match node:
        case None:
            return None
        case [*members]:
            return [operand(member) for member in members]
        case {"function": name, "arguments": arguments}:
            return {"function": name, "arguments": [decode(text) for text in arguments]}
    return {"number": node} if re.fullmatch(r"-?[0-9]+", node) else decode(node)


def field(text):
    name = decode(text)
    custom = re.fullmatch(r"(?i)\s*(?:cf\s*\[\s*([0-9]+)\s*\]|customfield_([0-9]+))\s*", name)
    return f"cf[{int(custom[1] or custom[2])}]" if custom else name


def decode(text):
    """JQL's escapes are JSON's and two more, so Python's JSON decoder can judge ours."""
    if text[0] not in "'\"":
        return text
    as_json = {"\\'": "'", "\\ ": " ", '"': '\\"'}
    inner = re.sub(r'\\.|"', lambda found: as_json.get(found[0], found[0]), text[1:-1])
    return json.loads(f'"{inner}"', strict=False)
