"""Backends that differ only in hidden data give an agent the same status, headers and body."""

import random
import re
import string

import pytest

from harness import MARKER
from harness.fronts import DOORS, INCIDENTS, ISSUE, KINDS, front_of

# Of each condition, a query can say the first half and not the second.
JIRA_POLICY = """
@cap_limit("4")
permit (principal, action, resource is jira::Issue)
when { resource.project == "ENG" && !(resource.summary like "*private*") };

@transform("strip") @field_group("attachments, environment, reporter_email")
forbid (principal, action, resource is jira::Issue);

@transform("redact") @field_group("due")
forbid (principal, action in Action::"read", resource is jira::Issue);

@transform("mask") @pattern("email") @field_group("description, assignee_email")
forbid (principal, action in Action::"read", resource is jira::Issue);
"""
NOW_POLICY = """
@cap_limit("4")
permit (principal, action, resource is servicenow::Incident)
when { resource.category == "network" && !(resource.short_description like "*private*") };

@transform("strip") @field_group("work_notes, cmdb_ci")
forbid (principal, action, resource is servicenow::Incident);

@transform("redact") @field_group("close_notes, assigned_to")
forbid (principal, action in Action::"read", resource is servicenow::Incident);

@transform("mask") @pattern("email") @field_group("description, caller_email")
forbid (principal, action in Action::"read", resource is servicenow::Incident);
"""
VISIBLE = range(10, 110, 10)


def secret(chance):
    return MARKER + "".join(chance.choices(string.ascii_lowercase, k=chance.randint(1, 30)))


def numbers(chance, hidden):
    """The visible rows, with this many others before, between and after them."""
    others = [number for number in range(1, 120) if number not in VISIBLE and number != 15]
    return sorted([*VISIBLE, *chance.sample(others, hidden), *[15][:hidden]])


def issues(chance, hidden):
    """Issue 15 is hidden, or in a backend with no hidden rows missing."""

    def visible(number):
        return {
            "key": f"ENG-{number}",
            "summary": f"Task {number}",
            "priority": ["High", "Low", "Medium"][number % 3],
            "description": f"Ask {secret(chance)}@example.com about it",
            "environment": chance.choice([None, secret(chance)]),
            "duedate": chance.choice([None, f"2026-04-{chance.randint(10, 30)}"]),
            "attachments": [secret(chance) for _ in range(chance.randint(0, 2))],
            "assignee": "engineer.one",
            "reporter": "reporter.one",
            "customfield_10002": secret(chance),
            "links": ["ENG-20"] * (number == 10),
        }

    def other(number):
        project, word = chance.choice([("HR", "Task"), ("ENG", "Task private")])
        return {
            "key": f"{project}-{number}",
            "old_keys": [f"ENG-{number}"] * (project == "HR"),
            "summary": f"{word} {secret(chance)}",
            "priority": chance.choice(["Highest", "High", "Low"]),
            "issuetype": "Sub-task",
            "parent": f"ENG-{chance.choice(VISIBLE[:2])}",
            "links": [f"ENG-{chance.choice(VISIBLE)}"],
            "comments": [secret(chance)],
        }

    rows = [(visible if n in VISIBLE else other)(n) for n in numbers(chance, hidden)]
    if hidden:
        next(row for row in rows if row["key"] == "ENG-30")["parent"] = next(
            row["key"] for row in rows if row["key"].endswith("-15")
        )
    people = ("engineer.one", "reporter.one")
    users = {name: {"emailAddress": f"{secret(chance)}@example.com"} for name in people}
    return {"issues": rows, "users": users | {"service.account": {}}}


def incidents(chance, hidden):
    def visible(number):
        return {
            "category": "network",
            "short_description": f"Task {number}",
            "priority": number % 3 + 1,
            "description": f"Ask {secret(chance)}@example.com about it",
            "caller_id": "Caller One",
            "assigned_to": chance.choice(["", secret(chance)]),
            "cmdb_ci": chance.choice(["", secret(chance)]),
            "close_notes": chance.choice(["", secret(chance)]),
            "work_notes": [secret(chance) for _ in range(chance.randint(0, 2))],
            "u_salary": secret(chance),
        }

    def other(_):
        reasons = [{"category": "database"}, {"_hidden": True}, {"short_description": "private"}]
        row = {"category": "network", "short_description": f"Task {secret(chance)}"}
        return row | {"priority": chance.randint(1, 4)} | chance.choice(reasons)

    rows = [
        {"number": f"INC{n:07}", "sys_id": f"{n:032}"} | (visible if n in VISIBLE else other)(n)
        for n in numbers(chance, hidden)
    ]
    caller = {"name": "Caller One", "email": f"{secret(chance)}@example.com"}
    return {"incident": rows, "sys_user": [{"name": "Service Account"}, caller]}


def jira_calls(front, door):
    queries = ["ORDER BY rank", "summary ~ task OR project = HR ORDER BY priority, key DESC"]
    for query, length in zip(queries, (3, 50), strict=True):
        yield from front.pages(door, query, length, fields=["*all"])
    # Jira's cursor embeds the query, and the visible rows end with a page.
    yield from front.pages(door, " OR ".join(["priority != Low", *["summary ~ private"] * 40]), 3)
    for query in ("key = ENG-15", "key in (ENG-15, ENG-10)", "parent = ENG-15", "parent = ENG-10"):
        yield front.search(door, query)
    for query in ("text ~ private", "project = HR", "environment is EMPTY", "ORDER BY due"):
        yield front.search(door, query)
    for key in ("ENG-10", "ENG-30", "ENG-15", "HR-15"):
        if door == "rest":
            yield front.rest("GET", f"{ISSUE}/{key}")
            yield front.rest("GET", f"{ISSUE}/{key}/comment")
            yield front.rest("GET", f"{ISSUE}/{key}/transitions")
            yield front.rest("PUT", f"{ISSUE}/{key}", {"fields": {"summary": "Edited"}})
        else:
            for tool in ("get_issue", "list_comments", "list_transitions"):
                yield front.mcp(tool, issue=key)
            yield front.mcp("edit_issue", issue=key, summary="Edited")


def now_calls(front, door):
    queries = ["", "priority=1^NQcategory=database^NQactive=true^ORDERBYpriority^ORDERBYnumber"]
    for query, length, mode in zip(
        [*queries, ""], (3, 50, 2), ("false", "true", "all"), strict=True
    ):
        yield from front.pages(door, query, length, sysparm_display_value=mode)
    yield front.search(door, "", sysparm_offset=10)
    yield front.search(door, "", sysparm_fields=["caller_id.email", "cmdb_ci", "assigned_to"])
    for query in ("number=INC0000015", "category=database", "cmdb_ciISEMPTY", "ORDERBYassigned_to"):
        yield front.search(door, query)
    shown = {"sysparm_display_value": "all"}
    for sys_id in (f"{number:032}" for number in (10, 15)):
        if door == "rest":
            yield front.rest("GET", f"{INCIDENTS}/{sys_id}", **shown)
            yield front.rest("PATCH", f"{INCIDENTS}/{sys_id}", {"state": "2"}, **shown)
        else:
            yield front.mcp("get_incident", sys_id=sys_id, **shown)
            yield front.mcp("update_incident", sys_id=sys_id, state="2", **shown)


def wire(answer):
    """All that was received. A sealed cursor counts only by its length."""
    cursor = (answer.value or {}).get("nextPageToken")
    text = answer.text.replace(cursor, "*" * len(cursor)) if cursor else answer.text
    return answer.status, list(answer.headers.items()), text


@pytest.fixture(scope="module", params=KINDS)
def front(request, tmp_path_factory):
    with front_of(request.param, tmp_path_factory) as front:
        front.configure(JIRA_POLICY if front.name == "jira" else NOW_POLICY).site.start()
        yield front


@pytest.mark.parametrize("door", DOORS)
def test_hidden_data_changes_no_byte(front, door):
    backend, calls = (issues, jira_calls) if front.name == "jira" else (incidents, now_calls)

    def transcript(hidden, **modes):
        front.service.reset(backend(random.Random(hidden), hidden)).modes(**modes)
        answers = list(calls(front, door))
        assert MARKER in "".join(request["answer"] for request in front.service.requests())
        return answers

    # ServiceNow's pages are shortened by its ACLs.
    bare, short_pages = transcript(0), {"max_page": 7} if front.name == "jira" else {}
    assert [int(re.sub(r"\D", "", name)) for name in front.names(*bare[:4])] == list(VISIBLE)
    assert {answer.outcome for answer in bare} == {"done", "denied"}
    for crowded in (transcript(60), transcript(12, **short_pages)):
        for expected, answer in zip(bare, crowded, strict=True):
            assert wire(answer) == wire(expected)


def planted(front, local_part):
    """One visible row, with an address in a masked text and as its person's."""
    address = f"{local_part}@example.com"
    if front.name == "jira":
        issue = {"key": "ENG-1", "summary": "?", "description": address, "assignee": "engineer.one"}
        users = {"engineer.one": {"emailAddress": address}, "service.account": {}}
        return {"issues": [issue], "users": users}
    incident = {"category": "network", "description": address, "caller_id": "Caller One"}
    users = [{"name": "Service Account"}, {"name": "Caller One", "email": address}]
    return {"incident": [incident | {"number": "INC0000001"}], "sys_user": users}


def narrow(front, door, probe):
    """Grows a guess by the last letter that still finds a row. Returns it, and all the answers."""
    guess, answers = "", []

    def finds(prefix):
        answers.append(answer := front.search(door, probe.format(prefix)))
        return answer.outcome == "done" and answer.value[front.listing.rows]

    while len(guess) < 20:
        letter = next((it for it in string.ascii_lowercase[::-1] if finds(guess + it)), None)
        if letter is None:
            break
        guess += letter
    return guess, answers


PROBES = {
    "jira": ['description ~ "{}*"', 'text ~ "{}*"'],
    "servicenow": ["caller_id.emailSTARTSWITH{}", "number=0^NQdescriptionSTARTSWITH{}"],
}


def test_counting_rows_does_not_narrow_a_masked_address(front):
    for probe in PROBES[front.name]:
        heard = []
        for local_part in ("wry", "tux"):
            front.service.reset(planted(front, local_part))
            assert narrow(front, "direct", probe)[0] == local_part
            guesses, answers = zip(*(narrow(front, door, probe) for door in DOORS), strict=True)
            assert guesses == ("", "")
            heard.append([wire(answer) for by_door in answers for answer in by_door])
        assert heard[0] == heard[1]
    assert "[email]" in front.search("rest", "").text


def test_a_right_guess_at_a_masked_address_looks_like_a_wrong_one(front):
    probe = 'assignee = "{}"' if front.name == "jira" else "caller_id.email={}"
    front.service.reset(planted(front, "right"))
    queries = [probe.format(f"{guess}@example.com") for guess in ("right", "wrong")]
    right, wrong = (
        front.search("direct", query).value.get(front.listing.rows) for query in queries
    )
    assert right and not wrong
    for door in DOORS:
        right, wrong = (wire(front.search(door, query)) for query in queries)
        assert right == wrong
