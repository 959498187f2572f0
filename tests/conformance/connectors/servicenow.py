"""ServiceNow. Visible incidents are in the category `network`, and hidden ones in `database`."""

from dataclasses import replace

from harness import MARKER

from ..doors import Call
from ..world import FLAGGED, VISIBLE
from .base import Mocked

TABLE = "/api/now/table/incident"


def sys_id(number):
    return f"{number:032x}"


def category(is_visible):
    return "network" if is_visible else "database"


def incident(number, text):
    title = "flagged" if number == FLAGGED else "Plan" if number in VISIBLE else MARKER
    return {
        "sys_id": sys_id(number),
        "number": f"INC{number:07}",
        "category": category(number in VISIBLE),
        "short_description": title,
        "description": text,
        "u_undeclared": MARKER,
    }


class ServiceNow(Mocked):
    name = "servicenow"
    visible, flagged = 'resource.category == "network"', 'resource.short_description == "flagged"'
    clamp, too_high, bound = "impact: 2", "1", "2"
    title_field, rank_field, scope_field = "short_description", "impact", "category"
    undeclared = "u_undeclared"
    # A short page means that ACLs have thinned it, so the instance must not lower a limit.
    longest_page = None

    widening_queries = [
        "category=database^ORactive=true",
        "active=true^NQcategory=database",
        "ORDERBYnumber",
    ]
    bad_queries = ["active=true^^category=database", "u_undeclaredLIKEa", "number=javascript:f()"]
    text_queries = ["descriptionLIKEauthor", "active=true^ORDERBYdescription"]

    id = canonical = staticmethod(sys_id)

    def load(self, texts):
        self.mock.reset({"incident": [incident(number, text) for number, text in texts.items()]})

    def stored(self, number, field="description"):
        return next(r for r in self.mock.state()["incident"] if r["sys_id"] == sys_id(number))[
            field
        ]

    def names(self, value):
        return [str(int(row["sys_id"], 16)) for row in value["result"]]

    def total(self, reply):
        return int(reply.headers["X-Total-Count"]) if reply.headers else None

    def get(self, number):
        return Call("get_incident", {"sys_id": sys_id(number)}, f"GET {TABLE}/{sys_id(number)}")

    def list(self, query="active=true"):
        return Call("list_incidents", {}, f"GET {TABLE}").plus(sysparm_query=query)

    def select(self, call, *fields):
        listed = call.plus(sysparm_fields=list(fields))
        return replace(listed, query=call.query | {"sysparm_fields": ",".join(fields)})

    def page(self, length, before=None, seen=0):
        return self.list().plus(sysparm_limit=length, sysparm_offset=seen)

    def edit(self, number, **fields):
        target = sys_id(number)
        call = Call("update_incident", {"sys_id": target}, f"PATCH {TABLE}/{target}", body={})
        return call.plus(**fields)

    def write(self, number, text):
        return self.edit(number, description=text)

    def set_flag(self, number, is_set):
        return self.edit(number, short_description="flagged" if is_set else "Plan")

    def create(self, text, is_visible):
        call = Call("create_incident", {}, f"POST {TABLE}", body={})
        return call.plus(short_description="New", description=text, category=category(is_visible))

    def echoing_write(self, text):
        return self.write(1, text)

    def unnamed(self):
        return Call("delete_incident", {"sys_id": sys_id(1)}, f"DELETE {TABLE}/{sys_id(1)}")
