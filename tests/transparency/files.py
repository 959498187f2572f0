"""The official filesystem server on two folders."""

import json
import re
import shutil
import subprocess
from pathlib import Path, PurePosixPath

from conformance.doors import UPSTREAM, Call
from harness import MARKER, StdioAgent, text

from .comparison import CAP, REFUSED, Twins, some

POLICY = f"""
@cap_limit("{CAP}")
permit (principal, action in Action::"read", resource is up::File);

permit (principal, action in Action::"write", resource is up::File)
when {{ resource.path like "*/guarded/work/*" }};

forbid (principal, action, resource is up::File)
when {{ resource.path like "*/guarded/*hidden*" }};

@transform("mask") @field_group("content") @pattern("email")
forbid (principal, action in Action::"read", resource is up::File)
when {{ resource.path like "*/guarded/docs/*" }};
"""
NAMES = ["a.txt", "b.txt", "c d.txt", "請求書.txt", "e.md"]
FOLDERS = ["work", "work/old", "work/new"]
ADDRESS = f"{MARKER}@example.com"
HIDDEN = ["docs/hidden.txt", "work/a-hidden.txt", "work/hidden/a.txt", "work/kept/hidden.txt"]


def tree(root):
    """Each file's text by its relative path. A folder has None."""
    paths = sorted(root.rglob("*"))
    return {str(it.relative_to(root)): it.read_text() if it.is_file() else None for it in paths}


def plant(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            (root / name).mkdir(exist_ok=True)
        else:
            (root / name).write_text(content)


def flattened(nodes, folder):
    for node in nodes:
        yield f"{folder}/{node['name']}"
        yield from flattened(node.get("children", []), f"{folder}/{node['name']}")


class Files(Twins):
    def __init__(self, site, chance):
        self.guarded, self.plain = site.folder / "guarded", site.folder / "plain"
        self.serial = 0
        visible = {f"{folder}/{name}": self.words() for folder in FOLDERS[:2] for name in NAMES[:3]}
        visible |= {"work/kept/a.txt": self.words(), "docs/guide.txt": "Ask [email] first"}
        plant(self.plain, visible)
        plant(self.guarded, visible | dict.fromkeys(HIDDEN, MARKER))
        plant(self.guarded, {"docs/guide.txt": f"Ask {ADDRESS} first"})

        program = "mcp-server-filesystem"
        site.add_upstream(UPSTREAM, "filesystem", POLICY, command=[program, "guarded"])
        self.server = StdioAgent([program, self.plain], env=site.env, stderr=subprocess.DEVNULL)
        site.cleanup.callback(self.server.close)
        self.server.open()

    def words(self):
        """A text that no file has had, so that a lost write shows."""
        self.serial += 1
        return f"first\nversion {self.serial}\n"

    def path(self, chance):
        """Mostly that of a file which exists."""
        files = [name for name, content in tree(self.plain).items() if content is not None]
        anywhere = f"{chance.choice(FOLDERS)}/{chance.choice(NAMES)}"
        choices = [chance.choice(files), anywhere, chance.choice(HIDDEN)]
        return chance.choices(choices, weights=[7, 2, 1])[0]

    def read(self, chance):
        folder = chance.choice([*FOLDERS, "work/kept", "work/hidden", "docs"])
        return chance.choice(
            [
                Call("read_text_file", {"path": self.path(chance)}),
                Call("read_text_file", {"path": "docs/guide.txt"}),
                Call("list_directory", {"path": folder}),
                Call("directory_tree", {"path": chance.choice([folder, "work"])}),
                Call("search_files", {"path": "work", "pattern": f"**/*{chance.choice('ade')}*"}),
            ]
        )

    def writes(self, chance):
        contested = self.path(chance)
        free = f"work/moved-{self.serial}.txt"
        self.serial += 1

        def move_to_one_name():
            return Call("move_file", {"source": self.path(chance), "destination": free})

        def change_one_file():
            edits = [{"oldText": "first", "newText": f"first {self.words()}"}]
            edit = Call("edit_file", {"path": contested, "edits": edits})
            write = Call("write_file", {"path": contested, "content": self.words()})
            move = Call("move_file", {"source": contested, "destination": self.path(chance)})
            return chance.choice([edit, edit, write, move])

        def rearrange_folders():
            source, destination = chance.sample([*FOLDERS[1:], "work/kept"], 2)
            inside = f"{source}/{chance.choice(NAMES)}"
            return chance.choice(
                [
                    Call("move_file", {"source": source, "destination": destination}),
                    Call("create_directory", {"path": destination}),
                    Call("write_file", {"path": inside, "content": self.words()}),
                ]
            )

        return some(chance, chance.choice([move_to_one_name, change_one_file, rearrange_folders]))

    def forbids(self, call):
        named = [call.arguments.get(key) for key in ("path", "source", "destination")]
        paths = [path for path in named if path]
        is_write = call.tool in ("write_file", "edit_file", "move_file", "create_directory")
        return (
            any("hidden" in path for path in paths)
            or (is_write and not all(path.startswith("work/") for path in paths))
            # The move would take a hidden file along.
            or call.arguments.get("source") == "work/kept"
        )

    def direct(self, call):
        result = self.server.call(call.tool, **call.arguments)
        if result.get("isError"):
            return REFUSED
        said, folder = text(result), call.arguments.get("path")
        match call.tool:
            case "read_text_file":
                return said
            case "list_directory":
                return [f"{folder}/{name}" for name in re.findall(r"^\[\w+\] (.*)", said, re.M)]
            case "directory_tree":
                return list(flattened(json.loads(said), folder))
            case "search_files":
                found = [Path(line) for line in said.splitlines() if line.startswith("/")]
                return [str(path.relative_to(self.plain)) for path in found]
        return None

    def data(self, call, value):
        if call.tool == "list_directory":
            return [f"{call.arguments['path']}/{entry['name']}" for entry in value["entries"]]
        if "entries" in value:
            paths = [PurePosixPath(entry["path"]) for entry in value["entries"]]
            return [str(path.relative_to(self.guarded)) for path in paths]
        return value["content"] if call.tool == "read_text_file" else None

    def page_length(self, call):
        return CAP if call.tool in ("list_directory", "directory_tree", "search_files") else None

    def snapshot(self):
        return tree(self.plain)

    def restore(self, snapshot):
        for folder in self.plain.iterdir():
            shutil.rmtree(folder)
        plant(self.plain, snapshot)

    def plain_state(self):
        return tree(self.plain)

    def guarded_state(self):
        visible, hidden = {}, {}
        for name, content in tree(self.guarded).items():
            if "hidden" in name:
                hidden[name] = content
            else:
                visible[name] = content and content.replace(ADDRESS, "[email]")
        return visible, hidden
