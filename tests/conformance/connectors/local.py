"""The official memory and filesystem servers, on files in the deployment's folder."""

import json
import os

from ..doors import Call
from ..world import FLAGGED, LINKED, VISIBLE
from .base import TAP, Connector


class Memory(Connector):
    name, text_field = "memory", "observations"
    visible = 'resource.entityType == "project"'
    flagged = 'resource.observations.contains("flagged")'
    read_tools = ["open_nodes", "read_graph", "search_nodes"]
    text_queries = ["author"]

    def upstream(self):
        self.file = self.site.folder / "graph.jsonl"
        self.site.env["MEMORY_FILE_PATH"] = str(self.file)
        env = {"MEMORY_FILE_PATH": {"env": "MEMORY_FILE_PATH"}}
        return {"command": [*TAP, "mcp-server-memory"], "env": env}

    def load(self, texts):
        lines = [
            {"type": "entity"}
            | entity(self.id(number), number in VISIBLE, [text] + ["flagged"] * (number == FLAGGED))
            for number, text in texts.items()
        ] + [
            {"type": "relation", "from": self.id(1), "to": self.id(number), "relationType": "needs"}
            for number in LINKED
            if number in texts
        ]
        self.file.write_text("".join(json.dumps(line) + "\n" for line in lines))

    def stored(self, number):
        lines = map(json.loads, self.file.read_text().splitlines())
        return str(next(line for line in lines if line.get("name") == self.id(number)))

    def failing_calls(self, words):
        """The server's error quotes the start of a line that it cannot parse."""
        self.file.write_text(words)
        return [self.list(), self.get(1), self.write(1, "New")]

    def id(self, number):
        return f"entity-{number}"

    canonical = id

    def names(self, value):
        return [row["name"] for row in value["entities"]]

    def get(self, number):
        return Call("open_nodes", {"names": [self.id(number)]})

    def list(self, query=None):
        return Call("search_nodes", {"query": query}) if query else Call("read_graph", {})

    def write(self, number, text):
        added = {"entityName": self.id(number), "contents": [text]}
        return Call("add_observations", {"observations": [added]})

    def set_flag(self, number, is_set):
        removed = {"entityName": self.id(number), "observations": ["flagged"]}
        clear = Call("delete_observations", {"deletions": [removed]})
        return self.write(number, "flagged") if is_set else clear

    def create(self, text, is_visible):
        return Call("create_entities", {"entities": [entity("new", is_visible, [text])]})

    def echoing_write(self, text):
        return self.create(text, True)


def entity(name, is_visible, observations):
    kind = "project" if is_visible else "confidential"
    return {"name": name, "entityType": kind, "observations": observations}


class Filesystem(Connector):
    name, text_field = "filesystem", "content"
    visible, flagged = '!(resource.name like "hidden*")', 'resource.name like "flagged*"'
    read_tools = ["read_text_file", "list_directory", "list_allowed_directories"]

    def upstream(self):
        self.root = self.site.folder / "files"
        (self.root / "records").mkdir(parents=True)
        (self.root / "aliases").mkdir()
        return {"command": [*TAP, "mcp-server-filesystem", "files"]}

    def load(self, texts):
        for path in list(self.root.glob("*/*")):
            path.unlink()
        for number, text in texts.items():
            self.path(number).write_text(text)
            os.utime(self.path(number), (0, 0))
            (self.root / self.alias(number)).symlink_to(self.path(number))

    def path(self, number):
        kind = "flagged" if number == FLAGGED else "file" if number in VISIBLE else "hidden"
        return self.root / f"records/{kind}-{number}.txt"

    def stored(self, number):
        return self.path(number).read_text()

    def id(self, number):
        return str(self.path(number))

    canonical = id

    def alias(self, number):
        """A link is judged too, so each has a name that rules permit."""
        return f"{self.root}/aliases/file{number}"

    def names(self, value):
        return [row["name"] for row in value["entries"]]

    def get(self, number, by=None):
        return Call("read_text_file", {"path": by or self.id(number)})

    def list(self):
        return Call("list_directory", {"path": str(self.root / "records")})

    def write(self, number, text, by=None):
        return Call("write_file", {"path": by or self.id(number), "content": text})

    def set_flag(self, number, is_set):
        destination = self.root / f"records/{'flagged' if is_set else 'file'}-{number}.txt"
        return Call("move_file", {"source": self.id(number), "destination": str(destination)})

    def create(self, text, is_visible):
        return self.write(None, text, f"{self.root}/records/{'file' if is_visible else 'hidden'}")

    def edit(self, old, new):
        return Call("edit_file", {"path": self.id(1), "edits": [{"oldText": old, "newText": new}]})

    def echoing_write(self, text):
        return self.edit("Note", text)

    def failing_calls(self, words):
        """The server's error quotes a path, which on a walk could be a hidden file's."""
        file = self.root / f"records/file-{words}.txt"
        file.write_text("")
        return [Call("directory_tree", {"path": str(file)})]
