"""An agent gets the error that it needs, and no error tells of what is hidden."""

import json

import pytest

from harness import MARKER, outcome, text


@pytest.fixture
def writer(site, files):
    return site.agent("writer")


def test_a_missing_file_is_not_found_where_it_would_be_permitted(files, writer):
    for tool in ("fs_read_text_file", "fs_get_file_info", "fs_list_directory"):
        result = writer.call(tool, path=files / "drafts/absent")
        assert outcome(result) == "denied" and text(result).startswith("Not found")


def test_a_failed_edit_says_why(site, files, writer):
    path = str(site.write("files/drafts/plan.txt", "one\n"))
    result = writer.call("fs_edit_file", path=path, edits=[{"oldText": "two", "newText": "2"}])
    assert result["isError"] and "exact match" in text(result)


def test_a_write_says_that_it_is_done(files, writer):
    result = writer.call("fs_write_file", path=files / "drafts/new.txt", content="text")
    assert result["structuredContent"]["_sekimori"]["done"] is True


def test_whether_a_hidden_file_exists_changes_no_error(site, files, writer):
    hidden = ["private/later.txt", "drafts/.env"]
    link = files.root / "drafts/link"
    edits = [{"oldText": MARKER.lower(), "newText": ""}]

    def answers():
        paths = [files / name for name in [*hidden, "drafts/link", "drafts/.env/below"]]
        calls = [("fs_read_text_file", {}), ("fs_list_directory", {}), ("fs_get_file_info", {})]
        calls += [("fs_edit_file", {"edits": edits})]
        return [writer.call(tool, path=path, **more) for path in paths for tool, more in calls]

    without = answers()
    for name in hidden:
        site.write(f"files/{name}", MARKER)
    link.symlink_to(files / hidden[0])
    assert answers() == without


def test_a_listing_of_one_folder_is_lean(site, files, writer):
    for number in range(100):
        site.write(f"files/drafts/many/report-{number}.txt", "")
    path = files / "drafts/many"
    own = text(site.direct("fs").call("list_directory", path=path))
    ours = json.dumps(writer.data("fs_list_directory", path=path), separators=(",", ":"))
    assert "report-99.txt" in ours and len(ours) < 2 * len(own)
