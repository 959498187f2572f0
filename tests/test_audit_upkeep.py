"""Export, retention and signed checkpoints, against someone who can write to the store."""

import base64
import hashlib
import json
import resource
import subprocess

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from harness import until


def openssl(site, line):
    subprocess.run(["openssl", *line.split()], cwd=site.folder, check=True)


@pytest.fixture
def signed(site, bank):
    """Five entries, of which `serve` signed the last as it stopped."""
    openssl(site, "genpkey -algorithm ed25519 -out audit.key")
    openssl(site, "pkey -pubout -in audit.key -out audit.pub")
    site.config["audit"] = {
        "signing_key": {"file": "audit.key"},
        "checkpoints": "checkpoints.jsonl",
    }
    read(site, 5)
    site.stop()
    # It also signs as it starts, which on a busy machine is after the first entries.
    site.write("checkpoints.jsonl", site.read("checkpoints.jsonl").splitlines(keepends=True)[-1])
    assert "signed: up to entry 5;" in site.cli("audit", "verify").stdout
    return site


def read(site, times):
    agent = site.agent()
    for _ in range(times):
        agent.call("get_account", id="A1")


def complaint(site, *words):
    done = site.cli("audit", "verify", *words)
    assert done.returncode == 1, done.stdout
    return done.stderr


def rewrite(site, change):
    """Puts in a whole new chain whose every hash is right."""
    entries = change(
        [json.loads(it) for it in site.store.column("SELECT body FROM audit ORDER BY seq")]
    )
    site.store.column("DELETE FROM audit")
    previous = entries[0]["prev"]
    for entry in entries:
        body = json.dumps(entry | {"prev": previous}, separators=(",", ":"))
        previous = hashlib.sha256(body.encode()).hexdigest()
        site.store.column(f"INSERT INTO audit VALUES ({entry['seq']}, '{body}', '{previous}')")


TAMPERING = {
    "rewritten": lambda entries: [entry | {"outcome": "denied"} for entry in entries],
    "shortened": lambda entries: entries[:3],
}


@pytest.mark.parametrize("cause", TAMPERING)
def test_only_a_checkpoint_exposes_a_consistent_forgery(signed, cause):
    rewrite(signed, TAMPERING[cause])
    assert f"the log was {cause}" in complaint(signed)
    del signed.config["audit"]
    assert signed.cli("audit", "verify").returncode == 0


def test_removing_the_start_is_not_taken_for_retention(signed):
    [head] = signed.store.column("SELECT hash FROM audit WHERE seq = 5")
    rewrite(
        signed, lambda it: [it[-1] | {"seq": 6, "prev": head, "pruned": {"seq": 5, "hash": head}}]
    )
    assert "the log was shortened" in complaint(signed)
    signed.config["retention"] = {"audit": "30d"}
    assert "the log was shortened" in complaint(signed)


def test_a_checkpoint_can_be_checked_without_us_and_cannot_be_forged(signed):
    checkpoint = json.loads(signed.cli("audit", "checkpoint").stdout)
    message = "sekimori-checkpoint-1 {seq} {hash} {at}".format(**checkpoint)
    key = load_pem_public_key(signed.read("audit.pub").encode())
    key.verify(base64.b64decode(checkpoint["signature"]), message.encode())
    signed.write("checkpoints.jsonl", json.dumps(checkpoint | {"seq": 3}))
    assert "checkpoints.jsonl:1: this checkpoint's signature is not valid" in complaint(signed)
    signed.write("checkpoints.jsonl", "")
    assert "holds no checkpoint" in complaint(signed)


def test_an_export_verifies_with_no_store_or_config(signed):
    lines = signed.cli("audit", "export").stdout.splitlines()
    assert [json.loads(line)["hash"] for line in lines] == [it["hash"] for it in signed.audit()]
    assert signed.cli("audit", "export", "--after", "3").stdout.splitlines() == lines[3:]
    signed.config = {"unknown": "key"}
    keys = [
        "--checkpoints",
        signed.folder / "checkpoints.jsonl",
        "--public-key",
        signed.folder / "audit.pub",
    ]

    def export(chosen):
        return ["--export", signed.write("export.jsonl", "\r\n".join(chosen)), *keys]

    assert (
        "intact: 2 entries after entry 3"
        in signed.cli("audit", "verify", *export(lines[3:])).stdout
    )
    assert "entry 2 is missing" in complaint(signed, *export(lines[:1] + lines[2:]))
    assert "none vouches for it" in complaint(signed, *export(lines[:4]))
    altered = [line.replace('"done"', '"denied"') for line in lines]
    assert "entry 1 does not match its hash" in complaint(signed, *export(altered))


def test_retention_removes_old_entries_and_the_rest_verifies(signed):
    signed.config["retention"] = {"audit": "1s"}
    signed.start()
    until(lambda: signed.store.column("SELECT COUNT(*) FROM audit WHERE seq <= 5") == ["0"])
    read(signed, 1)
    signed.stop()
    assert any(entry["action"] == "sekimori.audit.prune" for entry in signed.audit())
    done = signed.cli("audit", "verify")
    assert "after entry" in done.stdout and "the 0 after it have no checkpoint" in done.stdout, done


def test_a_full_disk_leaves_no_half_of_a_checkpoint(signed):
    # Larger than the store, so that a limit on the size of files stops only this one.
    before = signed.read("checkpoints.jsonl") * 20_000
    signed.write("checkpoints.jsonl", before)
    limit = (resource.RLIMIT_FSIZE, (len(before) + 20, resource.RLIM_INFINITY))
    signed.start(restore_signals=False, preexec_fn=lambda: resource.setrlimit(*limit))
    read(signed, 1)
    signed.stop()
    assert "cannot write" in signed.stderr()
    assert len(signed.read("checkpoints.jsonl")) == len(before)
