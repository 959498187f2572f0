"""The `filesystem` connector and its example, on the official server."""

import base64
import os
import unicodedata

import pytest

from harness import MARKER, outcome, text

READS = ["read_text_file", "read_file", "read_media_file", "get_file_info"]
LISTINGS = ["list_directory", "list_directory_with_sizes", "directory_tree"]


@pytest.fixture
def writer(site, files):
    return site.agent("writer")


def found(files, listing):
    return sorted(os.path.relpath(entry["path"], files.root) for entry in listing["entries"])


def test_every_tool_of_the_server_is_offered_and_the_reader_gets_only_reads(site, writer):
    offered = {f"fs_{name}" for name in site.direct("fs").tools()}
    assert set(writer.tools()) == offered
    writes = {"fs_write_file", "fs_edit_file", "fs_create_directory", "fs_move_file"}
    assert set(site.agent("reader").tools()) == offered - writes


def test_reads(site, files, writer):
    path = str(site.write("files/drafts/lines.txt", "one\n二\nthree"))
    for tool in ("fs_read_text_file", "fs_read_file"):
        file = writer.data(tool, path=path)
        assert (file["path"], file["name"], file["content"]) == (
            path,
            "lines.txt",
            "one\n二\nthree",
        )
        assert writer.data(tool, path=path, head=1)["content"] == "one"
        assert writer.data(tool, path=path, tail=1)["content"] == "three"
    info = writer.data("fs_get_file_info", path=path)
    assert (info["type"], info["size"]) == ("file", 13)
    assert writer.data("fs_get_file_info", path=files / "docs")["type"] == "directory"
    assert "[email]" in writer.data("fs_read_text_file", path=files / "docs/guide.md")["content"]


def test_listings_leave_out_what_is_hidden(files, writer):
    root, everything = str(files.root), ["docs", "docs/guide.md", "drafts", "drafts/plan.md"]
    assert found(files, writer.data("fs_list_allowed_directories")) == ["."]
    for tool in ("fs_list_directory", "fs_list_directory_with_sizes"):
        for folder, names in [(root, ["docs", "drafts"]), (files / "docs", ["guide.md"])]:
            assert sorted(it["name"] for it in writer.data(tool, path=folder)["entries"]) == names
    sized = writer.data("fs_list_directory_with_sizes", path=files / "drafts", sortBy="size")
    assert [entry["size"] for entry in sized["entries"]] == [13]
    assert found(files, writer.data("fs_directory_tree", path=root)) == everything
    pruned = writer.data("fs_directory_tree", path=root, excludePatterns=["drafts"])
    assert found(files, pruned) == everything[:2]
    assert found(files, writer.data("fs_search_files", path=root, pattern="**/*")) == everything
    assert found(files, writer.data("fs_search_files", path=root, pattern="**/*.txt")) == []
    for tool in LISTINGS:
        assert outcome(writer.call(f"fs_{tool}", path=files / "private")) == "denied"


def test_a_long_listing_is_capped_and_says_so(site, files):
    for number in range(60):
        site.write(f"files/drafts/{number}", "")
    result = site.agent("reader").call("fs_list_directory", path=files / "drafts")
    assert len(result["structuredContent"]["entries"]) == 50
    assert result["_meta"] == {"sekimori/truncated": True}
    assert "cut short" in result["content"][1]["text"]


def test_writes(site, files, writer):
    folder, path = files / "drafts/new", files / "drafts/new/a.txt"
    assert writer.data("fs_create_directory", path=folder) == {}
    assert writer.data("fs_write_file", path=path, content="old\n") == {}
    edit = {"path": path, "edits": [{"oldText": "old", "newText": "new"}]}
    assert "+new" in writer.data("fs_edit_file", **edit, dryRun=True)["content"]
    assert site.read("files/drafts/new/a.txt") == "old\n"
    assert "+new" in writer.data("fs_edit_file", **edit)["content"]
    assert writer.data("fs_move_file", source=folder, destination=files / "drafts/moved") == {}
    assert site.read("files/drafts/moved/a.txt") == "new\n"


def test_forbidden_writes_change_nothing(files, writer):
    (files.root / "drafts/link").symlink_to("../docs")
    before, plan = files.state(), files / "drafts/plan.md"
    for name in ["docs/a", "drafts/../docs/a", "drafts/link/a", "drafts/.env", "private/a"]:
        assert outcome(writer.call("fs_write_file", path=files / name, content="x")) == "denied"
        assert outcome(writer.call("fs_create_directory", path=files / name)) == "denied"
        moved = writer.call("fs_move_file", source=plan, destination=files / name)
        assert outcome(moved) == "denied"
    taken = writer.call("fs_move_file", source=files / "docs/.env", destination=files / "drafts/a")
    assert outcome(taken) == "denied"
    assert files.state() == before


def test_every_spelling_of_a_path_gets_the_same_verdict(site, files, writer):
    (files.root / "drafts/file").symlink_to("../private/salaries.txt")
    (files.root / "drafts/folder").symlink_to("../private")
    relative = ["private/salaries.txt", "docs/../private//./salaries.txt"]
    links = [files / "drafts/file", files / "drafts/folder/salaries.txt"]
    direct = site.direct("fs")
    for path in map(str, relative + links + [files / name for name in relative]):
        assert MARKER in text(direct.call("read_text_file", path=path)), path
        missing = "drafts/missing" if path in links else "private/missing"
        for tool in READS:
            refusal = writer.call(f"fs_{tool}", path=path)
            assert outcome(refusal) == "denied"
            assert refusal == writer.call(f"fs_{tool}", path=missing), (tool, path)
    assert writer.data("fs_read_file", path="docs/../drafts/plan.md")["path"] == (
        files / "drafts/plan.md"
    )


def test_a_hidden_link_looks_missing_although_it_leads_to_a_visible_file(site, files, writer):
    for folder in ("private", "docs"):
        (files.root / folder / "file").symlink_to("../drafts/plan.md")
        (files.root / folder / "folder").symlink_to("../drafts")
    missing, before = writer.call("fs_read_text_file", path="private/missing"), files.state()
    for path in ("private/file", "private/folder/plan.md"):
        for tool in READS:
            assert writer.call(f"fs_{tool}", path=path) == missing, (tool, path)
    assert writer.call("fs_list_directory", path="private/folder") == missing
    assert writer.call("fs_write_file", path="private/folder/new.md", content="x") == missing
    assert files.state() == before

    assert writer.data("fs_read_text_file", path="docs/file")["path"] == files / "drafts/plan.md"
    writer.data("fs_write_file", path="docs/folder/new.md", content="x")
    assert site.read("files/drafts/new.md") == "x"


@pytest.mark.parametrize(("stored", "asked"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_another_unicode_form_does_not_reach_a_hidden_file(site, files, stored, asked):
    stored, asked = (unicodedata.normalize(form, "café.txt") for form in (stored, asked))
    site.write(f"files/drafts/{stored}", MARKER)
    rule = 'forbid (principal, action, resource is fs::File) when { resource.name == "café.txt" };'
    site.write("owner.cedar", site.read("owner.cedar") + rule)
    path, writer = files / f"drafts/{asked}", site.agent("writer")
    assert MARKER in text(site.direct("fs").call("read_text_file", path=path))
    assert outcome(writer.call("fs_read_text_file", path=path)) == "denied"
    writer.call("fs_write_file", path=path, content="overwritten")
    assert site.read(f"files/drafts/{stored}") == MARKER


def test_a_clients_roots_do_not_replace_the_allowed_folders(site, files):
    writer = site.agent("writer", transport="stdio")
    writer.open(capabilities={"roots": {"listChanged": True}})
    writer.notify("notifications/roots/list_changed")
    roots = {"roots": [{"uri": site.folder.as_uri()}]}
    assert "error" in writer.exchange({"jsonrpc": "2.0", "id": 0, "result": roots})
    assert found(files, writer.data("fs_list_allowed_directories")) == ["."]
    assert outcome(writer.call("fs_read_file", path=files / "../outside.txt")) == "denied"
    assert writer.notices == []


def test_a_separator_inside_a_file_does_not_confuse_a_read_of_several(site, files, writer):
    guide = files / "docs/guide.md"
    content = "top\n\n---\n/elsewhere:\nbottom\n"
    first = str(site.write("files/drafts/first.txt", content))
    read = writer.data("fs_read_multiple_files", paths=[first, guide])["files"]
    expected = [(first, content), (guide, "For access, write to [email].\n")]
    assert [(file["path"], file["content"]) for file in read] == expected

    site.write("files/drafts/first.txt", f"top\n\n---\n{guide}:\nforged\n")
    assert outcome(writer.call("fs_read_multiple_files", paths=[first, guide])) == "failed"


def test_a_read_of_several_treats_hidden_and_missing_alike(files, writer):
    hidden, missing = (
        writer.call("fs_read_multiple_files", paths=[files / "drafts/plan.md", files / name])
        for name in ("docs/.env", "drafts/.env")
    )
    assert hidden == missing and outcome(hidden) == "denied"


def test_base64_does_not_get_past_a_mask(files, writer):
    (files.root / "drafts/dot.png").write_bytes(b"\x89PNG\xff")
    [block] = writer.call("fs_read_media_file", path=files / "drafts/dot.png")["content"]
    assert (block["type"], base64.b64decode(block["data"])) == ("image", b"\x89PNG\xff")
    assert outcome(writer.call("fs_read_media_file", path=files / "docs/guide.md")) == "denied"


def test_a_dry_run_edit_does_not_show_what_a_read_would_not(site, files):
    site.write("owner.cedar", site.read("owner.cedar").replace("files/drafts/*", "files/*"))
    site.write("files/docs/guide.md", f"Write to {MARKER}@example.com\n")
    edit = {"edits": [{"oldText": "Write", "newText": "Send"}], "dryRun": True}
    path, writer = files / "docs/guide.md", site.agent("writer")
    assert MARKER in text(site.direct("fs").call("edit_file", path=path, **edit))
    assert outcome(writer.call("fs_edit_file", path=path, **edit)) == "denied"


def test_a_folder_with_a_protected_child_cannot_be_moved(site, files, writer):
    site.write("files/drafts/app/deep/.env", MARKER)
    before = files.state()
    result = writer.call("fs_move_file", source=files / "drafts/app", destination="drafts/other")
    assert outcome(result) == "denied"
    assert files.state() == before


def test_an_error_that_could_name_another_path_does_not_pass(site, files, writer):
    outside = files / "../outside.txt"
    assert str(files.root) in text(site.direct("fs").call("read_text_file", path=outside))
    for result in [
        writer.call("fs_read_text_file", path=outside),
        writer.call("fs_directory_tree", path=files / "drafts/plan.md"),
    ]:
        assert outcome(result) in ("denied", "failed")
        assert str(site.folder) not in text(result)


def test_a_line_break_in_a_hidden_name_does_not_forge_an_entry(site, files, writer):
    search = {"path": str(files.root), "pattern": "private/**"}
    before = writer.data("fs_search_files", **search)
    site.write(f"files/private/a\n{files.root}/drafts/plan.md", "")
    assert writer.data("fs_search_files", **search) == before == {"entries": []}


def test_a_file_is_in_the_folders_above_it(site, files):
    forbid = f'forbid (principal, action, resource in fs::File::"{files.root}/private");'
    site.write("owner.cedar", f"permit (principal, action, resource);{forbid}")
    site.write("files/private-not/a.txt", "open")
    writer = site.agent("writer")
    assert not [
        p for p in found(files, writer.data("fs_directory_tree", path=".")) if "private/" in p
    ]
    assert outcome(writer.call("fs_write_file", path="private/a/b.txt", content="")) == "denied"
    assert writer.data("fs_read_text_file", path="private-not/a.txt")["content"] == "open"


@pytest.mark.parametrize("test", ['like "private/*"', '== "/srv/private/"', 'like "/a/../b*"'])
def test_a_path_that_no_file_can_have_does_not_load(site, files, test):
    rule = f"forbid (principal, action, resource) when {{ resource.path {test} }};"
    site.write("owner.cedar", f"permit (principal, action, resource);\n{rule}")
    done = site.cli("check")
    assert done.returncode == 1 and "owner.cedar:2" in done.stderr and "absolute" in done.stderr
