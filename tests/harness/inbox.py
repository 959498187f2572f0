"""An inbox on a deployment, and the person who works in it, by the console's API."""

from .agents import until


class Inbox:
    """It has no days, so it collects only when asked. The first time, that starts the site."""

    def __init__(self, site, **keys):
        self.site, self.person = site, site.add_approver("support", "support")
        self.config = site.config["inbox"] = {"role": "support", "days": [], "sources": {}} | keys

    def add_source(self, name, service, **keys):
        """A source on HTTP must be given its mock's `url`."""
        assert service == "imap" or keys["url"].startswith("http://127.0.0.1:")
        self.config["sources"][name] = {"service": service} | keys
        return self

    def secret(self, variable, value):
        self.site.env[variable] = value
        return {"env": variable}

    def get(self, path=""):
        return self.person.ask("GET", f"/api/inbox{path}")

    def attempt(self, path, **body):
        return self.person.send("POST", f"/api/inbox{path}", body)

    def post(self, path, **body):
        return self.person.ask("POST", f"/api/inbox{path}", body)

    def collect(self):
        """Runs every source, and returns the problems of those that fell short."""
        if not self.site.process:
            self.site.start()
        self.post("/collect")

        def ended():
            sources = self.get()["sources"]
            return not any(source["is_collecting"] for source in sources) and sources

        return {it["name"]: it["problem"] for it in until(ended) if it["problem"]}

    def fill(self):
        """Collects and triages all that there is, and returns the open items."""
        assert self.collect() == {}
        self.await_triage()
        return self.items()

    def await_triage(self):
        until(lambda: self.get()["to_triage"] == 0)

    def items(self, done=False):
        return self._all(f"/items?done={str(done).lower()}&")

    def dropped(self):
        return self._all("/dropped?")

    def _all(self, path):
        found = []
        while page := self.get(f"{path}limit=500&offset={len(found)}"):
            found += page
        return found

    def page(self, item):
        return self.get(f"/items/{item['id']}")

    def send(self, item, text, state="executed", **more):
        """Presses send, and waits for the reply's approval to reach this state."""
        path = f"/items/{item['id']}/send"
        reply = self.post(path, revision=item["revision"], text=text, **more)
        return self.person.await_state(reply["approval"], state)

    def switch(self, name, is_on=True):
        return self.post(f"/switches/{name}", is_on=is_on)
