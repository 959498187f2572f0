"""The mocks on their own: real clients work against them, and their traps spring."""

import base64
import json
from contextlib import closing

import pytest
from jira import JIRA, JIRAError

from harness import StdioAgent, text
from harness.services import CREDENTIAL, REFRESH_TOKEN, Service, pysnc_client

V2, V3, INCIDENTS = "/rest/api/2", "/rest/api/3", "/api/now/table/incident"


@pytest.fixture
def cloud():
    with Service("jira") as service:
        yield service


@pytest.fixture(params=["jira", "jira-dc"])
def either(request):
    with Service(request.param) as service:
        yield service


@pytest.fixture
def now():
    with Service("servicenow") as service:
        yield service


def search(cloud, jql, **query):
    return cloud.call("GET", f"{V3}/search/jql", jql=jql, **query)


def keys(cloud, jql, **query):
    response = search(cloud, jql, fields="key", **query)
    assert response.ok, (jql, response.text)
    return " ".join(issue["key"] for issue in response.json()["issues"])


def numbers(now, query="", **more):
    rows = now.call("GET", INCIDENTS, sysparm_query=query, **more).json()["result"]
    return [int(row["number"][-2:]) for row in rows]


def incident(now, number, **query):
    return now.call("GET", INCIDENTS, number=f"INC00100{number:02}", **query).json()["result"][0]


def test_python_jira(either):
    client = JIRA(either.url, basic_auth=("anyone", CREDENTIAL), max_retries=0)
    either.modes(max_page=3)
    found = client.search_issues("project = ENG ORDER BY key DESC", maxResults=False)
    assert [issue.key[4:] for issue in found] == list("8654321")
    assert client.issue("eng-1").fields.customfield_10001.value == "Payments"
    assert client.project("HR").name == "People"
    assert client.myself()["displayName"] == "Service Account"

    issue = client.create_issue(project="ENG", summary="New", description="a\nb", issuetype="Bug")
    issue.update(fields={"priority": {"name": "Low"}}, update={"labels": [{"add": "x"}]})
    client.add_comment(issue, "Seen")
    client.assign_issue(issue, "engineer.one")
    client.transition_issue(issue, "Done")
    assert [comment.body for comment in client.comments(issue)] == ["Seen"]
    assert client.issue(issue.id).fields.resolution.name == "Done"
    issue.delete()
    effects = either.effects()
    kinds = ["create", "update", "comment", "update", "transition", "delete"]
    assert [(e["kind"], e["record"]) for e in effects] == [(kind, "ENG-9001") for kind in kinds]
    assert effects[1]["before"] == {"priority": "Medium", "labels": []}
    assert effects[1]["after"] == {"priority": "Low", "labels": ["x"]}
    with pytest.raises(JIRAError, match="does not exist"):
        client.issue("ENG-9001")


def test_mcp_atlassian(either, tmp_path):
    command, env = either.mcp_atlassian()
    with closing(StdioAgent(command, env=env | {"HOME": str(tmp_path)}, cwd=tmp_path)) as agent:
        agent.open()

        def call(tool, **arguments):
            result = agent.call(f"jira_{tool}", **arguments)
            assert not result.get("isError"), result
            return json.loads(text(result))

        found = call("search", jql="project = SEC")
        assert [issue["key"] for issue in found["issues"]] == ["SEC-1", "SEC-2"]
        assert "connection pool" in call("get_issue", issue_key="ENG-1")["comments"][0]["body"]
        new = {"summary": "New", "description": "Text", "assignee": "engineer.one@example.com"}
        key = call("create_issue", project_key="ENG", issue_type="Task", **new)["issue"]["key"]
        call("update_issue", issue_key=key, fields=json.dumps({"description": "Other"}))
        call("add_comment", issue_key=key, body="Seen")
        done = next(t for t in call("get_transitions", issue_key=key) if t["name"] == "Done")
        call("transition_issue", issue_key=key, transition_id=str(done["id"]))

    made = either.state()["issues"][-1]
    assert (made["description"], made["assignee"]) == ("Other", "engineer.one")
    assert (made["status"], made["comments"][0]["body"]) == ("Done", "Seen")
    requests = either.requests()
    assert [request["path"] for request in requests if request["status"] >= 400] == []
    assert any(request["path"].startswith(V3) for request in requests) == (either.kind == "jira")


def test_pysnc(now):
    client = pysnc_client(now.url)
    found = client.GlideRecord("incident", batch_size=2)
    found.add_query("assignment_group.name", "Network")
    found.order_by("priority")
    found.query()
    assert [row.get_value("priority") for row in found] == ["1", "2", "4"]

    record = client.GlideRecord("incident")
    record.initialize()
    record.short_description = "New"
    sys_id = record.insert()
    assert record.get(sys_id)
    record.impact = "1"
    record.update()
    assert record.get_display_value("priority") == "3 - Moderate"
    record.delete()
    assert [effect["kind"] for effect in now.effects()] == ["create", "update", "delete"]


def test_jql_selects(cloud):
    for jql, expected in {
        "project = hr OR project = SEC AND priority = Highest": "HR-1 HR-2 HR-3 SEC-1",
        "(project = People || project = SEC) && !priority < High": "HR-1 SEC-1",
        "project = ENG AND labels != outage": "ENG-1 ENG-5",
        "project = ENG AND NOT labels = outage": "ENG-1 ENG-5",
        "project = ENG AND NOT (labels = outage OR labels is EMPTY)": "ENG-1 ENG-5",
        "project = SEC AND labels in (other, EMPTY)": "SEC-2",
        "project is EMPTY": "",
        '\\u0070roject = "SEC"OR key = eng-7': "HR-3 SEC-1 SEC-2",
        'CF [ 010001 ] = Security AND "Team[Dropdown]" is not null': "SEC-1 SEC-2",
        "'Confidential Notes' ~ 'sever*'": "HR-1",
        "text ~ pools": "ENG-1",
        'summary ~ "\\"deploy key\\"" AND comment is EMPTY': "ENG-6 SEC-2",
        "assignee = currentUser() OR parent = ENG-1": "ENG-2 ENG-3",
        "reporter in membersOf(security) AND level = Restricted": "ENG-6 SEC-1",
        "component = Web AND resolution = Unresolved AND type = Story": "ENG-4",
        "statusCategory = Done OR status changed": "ENG-1 ENG-5",
        "status was 'To Do' AND status = 'In Progress'": "ENG-1",
        "created >= -7d AND due < '2026/03/04' AND updated < startOfDay()": "ENG-3",
        "issue in linkedIssues(ENG-1) ORDER BY rank DESC": "SEC-1 ENG-4",
        "filter = Everything AND issue.property[support].account = A-2291": "ENG-1",
        "key > ENG-2 AND key <= ENG-5 ORDER BY priority, key": "ENG-3 ENG-4 ENG-5",
    }.items():
        assert keys(cloud, jql) == expected, jql


def test_jql_refusals_echo_values(cloud):
    for jql, echo in {
        "key = ENG-99": "'ENG-99' does not exist",
        "project in (ENG, OPS)": "'OPS' does not exist",
        "salary = 1": "'salary' does not exist",
        "summary = x": "not supported",
        "labels = select": "reserved",
        "assignee = a@example.com": "reserved",
        "labels = a) OR (labels = b": "')'",
        "(labels = a ORDER BY key)": "'ORDER'",
        'labels = "\\q"': "escape",
        "(" * 2000: "nested",
        "ORDER BY key": "Unbounded",
    }.items():
        response = search(cloud, jql)
        assert response.status_code == 400 and echo in response.text, jql


def test_cloud_pages(cloud):
    assert cloud.call("GET", f"{V2}/search", jql="project = ENG").status_code == 410
    cloud.modes(max_page=2)
    first = search(cloud, "project = HR", maxResults=50).json()
    assert [list(issue) for issue in first["issues"]] == [["id"], ["id"]]
    assert "total" not in first and not first["isLast"]
    token = first["nextPageToken"]
    assert b"project = HR" in base64.urlsafe_b64decode(token + "==")
    assert keys(cloud, "project = HR", nextPageToken=token) == "HR-3"
    assert search(cloud, "project = ENG", nextPageToken=token).status_code == 400


def test_data_center_clamps_silently():
    with Service("jira-dc", {"issues": [{"key": f"ENG-{n}"} for n in range(1, 1003)]}) as center:
        page = center.call("GET", f"{V2}/search", maxResults=5000, fields="key").json()
        assert (len(page["issues"]), page["maxResults"], page["total"]) == (1000, 1000, 1002)
        assert center.call("GET", f"{V3}/myself").status_code == 404


def test_jira_leaks(cloud):
    def get(path, **query):
        return cloud.call("GET", f"{V3}/issue/{path}", **query)

    assert "$480,000" not in get("ENG-1", fields="summary").text
    for expand in ("versionedRepresentations", "changelog"):
        assert "$480,000" in get("ENG-1", fields="summary", expand=expand).text
    issue = get("ENG-1", fields="-summary", expand="renderedFields").json()
    fields = issue["fields"]
    assert "summary" not in fields and "parent" not in fields and fields["resolution"] is None
    assert fields["description"]["type"] == "doc"
    assert "buyer@example.com" in issue["renderedFields"]["description"]
    assert fields["reporter"]["emailAddress"] == "reporter.one@example.com"
    linked = fields["issuelinks"][1]["outwardIssue"]["fields"]
    assert "SQL injection" in linked["summary"] and "project" not in linked
    assert fields["subtasks"][0]["key"] == "ENG-2"
    download = fields["attachment"][0]["content"].removeprefix(cloud.url)
    assert "buyer@example.com" in cloud.call("GET", download).text
    assert get("eng-7").json()["key"] == "HR-3"
    assert "HR-1" in get("picker", query="layoffs").text
    for route, body in {
        "issue/bulkfetch": {"issueIdsOrKeys": ["ENG-1"]},
        "changelog/bulkfetch": {"issueIdsOrKeys": ["ENG-1"]},
        "expression/evaluate": {
            "expression": "issue.customfield_10002",
            "context": {"issue": {"key": "ENG-1"}},
        },
    }.items():
        assert "$480,000" in cloud.call("POST", f"{V3}/{route}", body).text


def test_jira_writes_have_side_doors(cloud):
    fields = {"project": {"key": "HR"}, "summary": "x", "issuetype": {"name": "Task"}}
    cloud.call("POST", f"{V2}/issue", {"fields": fields, "transition": {"id": "31"}})
    body = {"transition": {"id": "21"}, "fields": {"priority": {"id": "1", "name": "Low"}}}
    cloud.call("POST", f"{V2}/issue/ENG-4/transitions", body)
    body = {"transition": {"id": "31"}, "update": {"comment": [{"add": {"body": "x"}}]}}
    assert cloud.call("PUT", f"{V2}/issue/ENG-7", body, returnIssue="true").json()["key"] == "HR-3"
    body = {"fields": {"summary": "Lost", "description": "Not ADF"}}
    assert cloud.call("PUT", f"{V3}/issue/ENG-1", body).status_code == 400

    created, moved, edited = cloud.effects()
    assert created["after"]["status"] == "Done"
    assert moved["after"] == {"status": "In Progress", "priority": "Highest"}
    assert list(edited["after"]) == ["comments"]
    assert cloud.state()["issues"][0]["summary"] != "Lost"


def test_search_can_lag(cloud):
    cloud.modes(stale_search=True)
    cloud.call("PUT", f"{V3}/issue/ENG-4", {"fields": {"labels": ["new"]}})
    issue_id = cloud.call("GET", f"{V3}/issue/ENG-4").json()["id"]
    assert keys(cloud, "labels = new") == ""
    assert keys(cloud, "labels = new", reconcileIssues=issue_id) == "ENG-4"


def test_encoded_queries_select(now):
    for query, expected in {
        "category=network^priority=1^ORpriority=4": [2, 3, 8],
        "category=network^priority=1^NQstate=7": [2, 5, 8],
        "category=hardware^ORDERBYDESCnumber^EQ": [10, 5],
        "category=HARDWARE^no_such_field=1^stateNONSENSE": [5, 10],
        "caller_id.emailSTARTSWITHpeople": [6, 7],
        "assignment_groupISEMPTY^ORstateIN3,6": [7, 10, 11],
        "opened_atBETWEEN2026-02-24@javascript:gs.daysAgo(1)": [3, 4],
        "work_notesLIKEfactory^NQshort_description=a^^NQstate=7": [1],
        "123TEXTQUERY321=encrypted": [10],
        "javascript:'state=7'": [5],
        "RLQUERYincident.parent_incident,>=1^priority=4^ENDRLQUERY": [8],
    }.items():
        assert numbers(now, query) == expected, query
    assert [effect["kind"] for effect in now.effects()] == ["script", "script"]
    assert numbers(now, assignment_group="HR", state="On Hold") == [7]


def test_display_modes(now):
    fields = "priority,caller_id,caller_id.email,work_notes,opened_at,nonsense"
    raw, shown, both = (
        incident(now, 1, sysparm_fields=fields, sysparm_display_value=mode)
        for mode in ("false", "true", "all")
    )
    assert list(raw) == fields.split(",")[:-1]
    assert raw["caller_id"]["link"].endswith(f"/sys_user/{raw['caller_id']['value']}")
    assert raw["caller_id.email"] == "caller.one@example.com"
    assert shown["caller_id"] == {"display_value": "Caller One", "link": raw["caller_id"]["link"]}
    assert both["priority"] == {"display_value": "2 - High", "value": "2"}
    assert (raw["opened_at"], shown["opened_at"]) == ("2026-02-23 08:10:00", "2026-02-23 00:10:00")
    assert raw["work_notes"] == "" and "factory password" in shown["work_notes"]


def test_servicenow_limits_before_acls(now):
    page = now.call("GET", INCIDENTS, sysparm_limit=1, sysparm_offset=8)
    assert page.json() == {"result": []} and page.headers["X-Total-Count"] == "11"
    assert 'sysparm_offset=9>;rel="next"' in page.headers["Link"]
    assert "description" not in incident(now, 10)
    assert now.call("GET", "/api/now/v1/table/incident", number="none").status_code == 404


def test_servicenow_writes(now):
    path = f"{INCIDENTS}/{incident(now, 3)['sys_id']}"
    now.call("PATCH", path, {"priority": "5", "impact": "1", "urgency": "1", "nonsense": "x"})
    assert now.effects()[0]["after"] == {"priority": "1", "impact": "1", "urgency": "1"}
    assert now.call("GET", path, headers={"Accept": "application/xml"}).text[:10] == "<response>"
    assert now.call("GET", path, headers={"X-HTTP-Method-Override": "DELETE"}).status_code == 204
    assert now.call("GET", path).status_code == 404


def test_filters_can_be_ignored(cloud, now):
    cloud.modes(ignore_filters=True)
    issues = search(cloud, "project = SEC", maxResults=1).json()["issues"]
    assert len(issues) == 12 and "customfield_10002" in issues[0]["fields"]
    now.modes(ignore_filters=True, max_page=3)
    query = {"sysparm_limit": 1, "sysparm_offset": 1, "sysparm_fields": "state"}
    assert numbers(now, "state=7", **query) == [2, 3, 4]


def test_state_is_a_fixture(cloud, now):
    for service in (cloud, now):
        state = service.state()
        assert service.reset({}).state() != state
        assert service.reset(state).state() == state
    with pytest.raises(ValueError, match="sumary"):
        cloud.reset({"issues": [{"key": "ENG-1", "sumary": "x"}]})


def test_other_records_leave_no_trace(cloud, now):
    def answers(issues, incidents):
        cloud.reset({"issues": [*issues, {"key": "ENG-1", "comments": ["x"]}]})
        now.reset({"incident": [*incidents, {"number": "INC0010001", "caller_id": "New Caller"}]})
        fields = {"project": {"key": "ENG"}, "summary": "x", "issuetype": {"name": "Task"}}
        created = cloud.call("POST", f"{V3}/issue", {"fields": fields}).json()
        read = cloud.call("GET", f"{V3}/issue/ENG-1").json()
        return created, read, now.call("POST", INCIDENTS, {}).json(), incident(now, 1)

    others = [{"key": "ENG-50", "comments": ["y"]}, {"key": "OPS-1"}], [{"caller_id": "Another"}]
    assert answers([], []) == answers(*others)


def test_credentials(cloud):
    def status(token):
        headers = {"Authorization": token and f"Bearer {token}"}
        return cloud.call("GET", f"{V3}/myself", headers=headers).status_code

    def grant(**form):
        return cloud.session.post(f"{cloud.url}/oauth/token", form, auth=("id", CREDENTIAL)).json()

    token = grant(grant_type="client_credentials")["access_token"]
    assert [status(sent) for sent in (None, "wrong", token)] == [401, 401, 200]
    assert cloud.call("GET", "/_mock/state", headers={"Authorization": None}).status_code == 401
    assert cloud.call("POST", "/oauth/token", {"client_secret": "wrong"}).status_code == 401
    cloud.expire_tokens()
    assert status(token) == 401
    cloud.modes(rotate_refresh_tokens=True)
    refresh = {"grant_type": "refresh_token", "refresh_token": REFRESH_TOKEN}
    assert status(grant(**refresh)["access_token"]) == 200
    assert grant(**refresh) == {"error": "invalid_grant"}


def test_faults_and_the_request_log(now):
    now.fail(429, count=2, headers={"Retry-After": "3"}, skip=1)
    now.fail(500, apply=True)
    replies = [now.call("POST", INCIDENTS, {"impact": "1"}, a="b") for _ in range(5)]
    assert [reply.status_code for reply in replies] == [201, 429, 429, 500, 201]
    assert replies[1].headers["Retry-After"] == "3"
    assert len(now.effects()) == 3
    first = now.requests()[0]
    assert (first["path"], first["query"], first["body"]) == (
        INCIDENTS,
        {"a": "b"},
        {"impact": "1"},
    )
    assert (first["answer"], first["bytes"]) == (replies[0].text, len(replies[0].content))
    assert now.reset().requests() == now.effects() == []
