"""Files as ordinary editors save them give the same result, or a message that names the cause."""

import json

import pytest

from servers.ledger_bank import Bank

CASES = """[[case]]
name = "読み取り"
agent = "agent"
tool = "get_account"
args.id = "A1"
records.bank.Account = [{ id = "A1", note = "メモ", pin = "1" }]
expect = "done"
"""
COMMENTS = {"sekimori.toml": "#", "bank.toml": "#", "bank.cedar": "//", "tests/a.toml": "#"}
SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "no last line break": lambda text: text.rstrip().encode(),
    "trailing blanks": lambda text: text.replace("\n", " \t\n").encode(),
}


@pytest.fixture
def texts(site, newcomer):
    """A deployment's files, each with a Japanese comment."""
    Bank(site)
    site.write("tests/a.toml", CASES)
    assert site.cli("check").returncode == 0
    newcomer.env = site.env
    return {
        name: f"{mark} 口座の設定　（表）\n{site.read(name)}" for name, mark in COMMENTS.items()
    }


def save(newcomer, folder, files):
    for name, content in files.items():
        newcomer.write(f"{folder}/{name}", content)
    return ["-c", newcomer.home / folder / "sekimori.toml"]


def results(newcomer, config):
    tools = [
        json.loads(line) for line in newcomer.succeeds(*config, "check", "--json").splitlines()
    ]
    held = json.loads(
        newcomer.succeeds(
            *config, "explain", "--agent", "agent", "pay", '{"id": "A1", "amount": 1}', "--json"
        )
    )
    case = json.loads(newcomer.succeeds(*config, "test", "--json"))["found"]
    return (
        [it for it in tools if it["kind"] in ("tool", "decision", "warning")],
        held["outcome"],
        held["subject"],
        case["result"],
    )


@pytest.mark.parametrize("saving", SAVINGS)
def test_the_result_is_the_same(newcomer, texts, saving):
    clean = results(newcomer, save(newcomer, "clean", texts))
    assert (clean[1], clean[3]) == ("pending", {"id": "A1", "note": "メモ"})
    texts["sekimori.toml"] = texts["sekimori.toml"].replace(
        '"bank.toml"', '"接続 設定/my bank.toml"'
    )
    texts["接続 設定/my bank.toml"] = texts.pop("bank.toml")
    saved = {name: SAVINGS[saving](text) for name, text in texts.items()}
    assert results(newcomer, save(newcomer, "My Documents/関所 (1)", saved)) == clean


@pytest.mark.parametrize("encoding", ["shift_jis", "utf-16"])
@pytest.mark.parametrize("name", COMMENTS)
def test_another_encoding_is_named(newcomer, texts, name, encoding):
    config = save(newcomer, "gate", texts)
    newcomer.succeeds(*config, "check")
    save(newcomer, "gate", {name: texts[name].encode(encoding)})
    done = newcomer.run(*config, "test")
    assert done.returncode == 1 and name in done.stderr and "UTF-8" in done.stderr


@pytest.mark.parametrize("name", ["sekimori.toml", "bank.toml", "bank.cedar"])
def test_a_word_processors_quotes_are_placed(newcomer, texts, name):
    line = texts[name].partition('"')[0].count("\n") + 1
    curly = texts[name].replace('"', "“", 1).replace('"', "”", 1)
    done = newcomer.run(*save(newcomer, "gate", texts | {name: SAVINGS["crlf"](curly)}), "check")
    assert done.returncode == 1 and f"{name}:{line}" in done.stderr
