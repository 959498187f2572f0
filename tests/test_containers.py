"""The Dockerfile and the manifests, as far as that goes with no container engine and no cluster."""

import http.client
import itertools
import json
import re
import shutil
import socket
import ssl
import subprocess
from contextlib import closing
from ipaddress import ip_address

import kubernetes_validate
import pytest
import yaml
from cryptography import x509

from eval.common.authority import issue
from eval.common.boundary import free_port
from harness import BINARY, PERMIT_ALL, ROOT, HttpAgent, held, outcome, token, until
from harness.agents import PATIENCE
from servers.ledger_bank import Bank

KUBERNETES = ROOT / "deploy/kubernetes"
DOCKERFILE = (ROOT / "Dockerfile").read_text()
KUSTOMIZATION = yaml.safe_load((KUBERNETES / "kustomization.yaml").read_text())
RESOURCES = {
    resource["kind"]: resource
    for resource in (
        yaml.safe_load((KUBERNETES / it).read_text()) for it in KUSTOMIZATION["resources"]
    )
}
POD = RESOURCES["Deployment"]["spec"]["template"]["spec"]
[CONTAINER] = POD["containers"]
PORTS = {port["name"]: port["containerPort"] for port in CONTAINER["ports"]}
MOUNTS = {mount["name"]: mount["mountPath"] for mount in CONTAINER["volumeMounts"]}
# Probes and scrapes name a pod by its address. Here that is only ever a header.
POD_ADDRESS = "10.244.1.7"


@pytest.mark.parametrize("version", ["1.30", "1.37"])
def test_the_manifests_fit_the_schemas_of_kubernetes(version):
    for resource in RESOURCES.values():
        assert kubernetes_validate.validate(resource, version, strict=True) == version


def test_the_pod_meets_the_restricted_standard_as_the_images_user():
    pod, container = POD["securityContext"], CONTAINER["securityContext"]
    assert f"\nUSER {pod['runAsUser']}:{pod['runAsGroup']}\n" in DOCKERFILE
    assert pod["runAsUser"] != 0 and pod["runAsNonRoot"]
    assert pod["seccompProfile"] == {"type": "RuntimeDefault"}
    assert container["allowPrivilegeEscalation"] is False and container["readOnlyRootFilesystem"]
    assert container["capabilities"] == {"drop": ["ALL"]}
    kinds = {kind for volume in POD["volumes"] for kind in volume}
    assert kinds <= {"name", "configMap", "secret", "emptyDir"}


def test_the_build_context_has_every_source_of_the_binary():
    lines = (ROOT / ".dockerignore").read_text().splitlines()
    patterns = [line.removeprefix("!") for line in lines if line.startswith("!")]
    context = {path for pattern in patterns for path in ROOT.glob(pattern)}
    # Cargo lists there each file that it read for the binary.
    _, *listed = re.split(r"(?<!\\) ", BINARY.with_suffix(".d").read_text().strip())
    sources = [(ROOT / name.replace("\\ ", " ")).resolve() for name in listed]
    assert ROOT / "crates/sekimori/src/main.rs" in sources
    # CI compiles with clippy, which reads this file too.
    context.add(ROOT / "clippy.toml")
    assert [path for path in sources if not context & {path, *path.parents}] == []


class Volume:
    """A folder as the kubelet keeps it: each file is a link through `..data`, which it swaps."""

    def __init__(self, folder, files):
        self.folder, self.files, self.versions = folder, {}, itertools.count()
        folder.mkdir(parents=True)
        self.update(files)

    def update(self, changes):
        self.files |= changes
        version, data = self.folder / f"..{next(self.versions)}", self.folder / "..data"
        version.mkdir()
        for name, text in self.files.items():
            (version / name).write_text(text)
        earlier = data.resolve() if data.exists() else None
        (self.folder / "..data_tmp").symlink_to(version.name)
        (self.folder / "..data_tmp").replace(data)
        for name in self.files:
            if not (self.folder / name).is_symlink():
                (self.folder / name).symlink_to(f"..data/{name}")
        if earlier:
            shutil.rmtree(earlier)


class Pod:
    """The container's process on the manifests' mounts, on loopback and with ports of its own."""

    def __init__(self, site, root, volumes):
        self.ports, self.log = {name: free_port() for name in PORTS}, root.with_suffix(".log")
        config = volumes["config"]["sekimori.toml"]
        for name, port in PORTS.items():
            config = config.replace(f'"0.0.0.0:{port}"', f'"127.0.0.1:{self.ports[name]}"')
        assert "0.0.0.0" not in config
        volumes = volumes | {"config": volumes["config"] | {"sekimori.toml": config}}
        self.volumes = {
            name: Volume(root / MOUNTS[name].lstrip("/"), files) for name, files in volumes.items()
        }
        env = dict(re.findall(r"(\w+)=(\S+)", re.search(r"^ENV .*", DOCKERFILE, re.M)[0]))
        env["SEKIMORI_CONFIG"] = f"{root}{env['SEKIMORI_CONFIG']}"
        words = json.loads(re.search(r"^CMD (.*)", DOCKERFILE, re.M)[1])
        with self.log.open("w") as log:
            self.process = subprocess.Popen([BINARY, *words], env=env, stderr=log)
        site.cleanup.callback(self.process.wait, PATIENCE)
        site.cleanup.callback(self.process.kill)
        self.trust(volumes["tls"])
        until(lambda: self.probe("startupProbe") == 200)

    def trust(self, tls):
        self.context = ssl.create_default_context(cadata=tls["ca.crt"])
        self.context.verify_flags &= ~ssl.VERIFY_X509_STRICT

    def send(self, port, path, host, secret="", body=None):
        assert self.process.poll() is None, self.log.read_text()
        headers = {"Host": f"{host}:{PORTS[port]}", "Content-Type": "application/json"}
        headers |= {"Authorization": f"Bearer {secret}"} if secret else {}
        link = http.client.HTTPSConnection(
            "127.0.0.1", self.ports[port], timeout=PATIENCE, context=self.context
        )
        with closing(link):
            link.request("POST" if body else "GET", path, body and json.dumps(body), headers)
            response = link.getresponse()
            return response.status, response.read().decode()

    def probe(self, kind):
        request = CONTAINER[kind]["httpGet"]
        assert request["scheme"] == "HTTPS"
        try:
            return self.send(request["port"], request["path"], POD_ADDRESS)[0]
        except (ConnectionError, ssl.SSLCertVerificationError):
            return None

    def ask(self, account, secret=None, host="sekimori.sekimori.svc"):
        request = HttpAgent(None, "").tool_request("crm_pay", id=account, amount=1)
        return self.send("agents", "/mcp", host, secret or token("assistant"), request)

    def pay(self, account):
        status, text = self.ask(account)
        assert status == 200, text
        return json.loads(text)["result"]

    def verdicts(self):
        return re.findall(r"((?:not )?reloaded): version", self.log.read_text())

    def change(self, volume, files):
        """Updates a volume, sends no signal, and gives the verdict on it."""
        before = len(self.verdicts())
        self.volumes[volume].update(files)
        return until(lambda: self.verdicts()[before:])[0]


def certificate(folder):
    authority, server = issue(folder, x509.IPAddress(ip_address("127.0.0.1")))
    key, marker, rest = server.read_text().partition("-----BEGIN CERTIFICATE")
    return {"ca.crt": authority.read_text(), "tls.key": key, "tls.crt": marker + rest}


@pytest.fixture
def bank(site):
    bank = Bank(site.use_postgres())
    for account in bank.accounts.values():
        del account["pin"]  # The example's connector hides no field.
    return bank


@pytest.fixture
def volumes(site, bank, tmp_path):
    """Takes the guide's steps on a copy of the manifests, and gives each volume's files."""
    copy = tmp_path / "kubernetes"
    shutil.copytree(KUBERNETES / "config", copy / "config")
    config = copy / "config/sekimori.toml"
    url = site.config["upstreams"]["bank"]["url"]
    text = config.read_text().replace("https://crm.example.com/mcp", url)
    config.write_text(f'approval_wait = "0s"\n{text}')
    secrets = {name: token(name.partition(".")[0]) for name in re.findall(r'secrets/(.+?)"', text)}
    secrets["store.url"] = site.store.url
    secrets["oncall.hash"] = site.cli("password", stdin="a long password\n").stdout
    given = {"secrets": secrets, "tls": certificate(tmp_path)}
    for folder, files in given.items():
        (copy / folder).mkdir()
        for name, content in files.items():
            (copy / folder / name).write_text(content)
    done = subprocess.run([BINARY, "-c", config, "check"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    [generator] = KUSTOMIZATION["configMapGenerator"]
    paths = [copy / name for name in generator["files"]]
    return given | {"config": {path.name: path.read_text() for path in paths}}


def test_two_replicas_are_probed_scraped_and_drained(site, bank, volumes, tmp_path):
    first, second = (Pod(site, tmp_path / name, volumes) for name in ("first", "second"))
    assert [first.probe("readinessProbe"), second.probe("readinessProbe")] == [200, 200]
    liveness = first.ports[CONTAINER["livenessProbe"]["tcpSocket"]["port"]]
    socket.create_connection(("127.0.0.1", liveness)).close()
    assert held(first.pay("A1")) == held(second.pay("A1")) and bank.writes() == []

    status, metrics = first.send("console", "/metrics", POD_ADDRESS, token("metrics"))
    assert status == 200 and 'sekimori_upstream_up{upstream="crm"} 1' in metrics
    assert first.send("console", "/metrics", POD_ADDRESS)[0] == 401
    # Nothing else answers to a name that the config does not have.
    assert first.ask("A1", host=POD_ADDRESS)[0] == 403
    assert first.send("console", "/sign-in", POD_ADDRESS, token("metrics"))[0] == 403

    first.process.terminate()
    until(lambda: first.probe("readinessProbe") == 503)
    assert outcome(second.pay("A1")) == "pending"
    # Kubernetes mounts these read-only, so they must be left as they came.
    for volume in first.volumes.values():
        assert {it.name for it in volume.folder.iterdir() if not it.is_symlink()} == {"..0"}
    assert {json.loads(line)["level"] for line in first.log.read_text().splitlines()} == {"INFO"}


def test_a_pod_follows_its_mounted_files(site, bank, volumes, tmp_path):
    pod = Pod(site, tmp_path / "pod", volumes)
    assert outcome(pod.pay("A1")) == "pending"
    assert pod.change("config", {"crm.cedar": PERMIT_ALL}) == "reloaded"
    assert outcome(pod.pay("A2")) == "done"

    assert pod.change("config", {"crm.cedar": "not Cedar"}) == "not reloaded"
    assert outcome(pod.pay("A3")) == "done"
    config = pod.volumes["config"].files["sekimori.toml"].replace("crm.cedar", "new.cedar")
    is_a4 = 'context.args has id && context.args.id == "A4"'
    forbid = f"{PERMIT_ALL} forbid (principal, action, resource) when {{ {is_a4} }};"
    assert pod.change("config", {"sekimori.toml": config, "new.cedar": forbid}) == "reloaded"
    assert outcome(pod.pay("A4")) == "denied"

    assert pod.change("secrets", {"assistant.token": token("new")}) == "reloaded"
    assert [pod.ask("A5")[0], pod.ask("A6", token("new"))[0]] == [401, 200]

    assert pod.change("tls", renewed := certificate(tmp_path)) == "reloaded"
    assert pod.probe("readinessProbe") is None
    pod.trust(renewed)
    assert pod.probe("readinessProbe") == 200
    assert bank.written() == ["A2", "A3", "A6"] and len(pod.verdicts()) == 5


def test_plain_files_are_followed_with_watch(site):
    bank = Bank(site)
    site.process = subprocess.Popen(site.command("serve", "--watch"), env=site.env, stderr=site.log)
    until(lambda: site.health() == 200)
    agent = site.agent()
    assert outcome(agent.call("pay", id="A1", amount=1)) == "pending"
    bank.policy()
    until(lambda: " reloaded: version" in site.stderr())
    assert outcome(agent.call("pay", id="A2", amount=1)) == "done"
    # The process wrote the lock itself as it started, and that is no change.
    assert bank.written() == ["A2"] and site.stderr().count("reloaded: version") == 1
