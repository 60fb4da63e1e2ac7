"""The deployment files' own commands and settings, run without a container, with their paths moved under a folder."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.faults.waiting import PATIENCE, until
from tests.federation import RANC, Federation, edit, ranc, read_csv

yaml = pytest.importorskip("yaml")

DEPLOY = Path(__file__).parents[2] / "deploy"


class Box:
    """A participant's file system."""

    def __init__(self, root):
        self.root = root

    def moved(self, text):
        return re.sub(r"/(?:etc|srv|run|var/lib)/ranc", lambda found: f"{self.root}{found[0]}", text)

    def path(self, inside):
        return Path(self.moved(inside))

    def write(self, inside, text):
        self.path(inside).parent.mkdir(parents=True, exist_ok=True)
        self.path(inside).write_text(self.moved(text))

    def mount(self, source, inside, mode=0o440):
        shutil.copytree(source, self.path(inside), dirs_exist_ok=True)
        for file in self.path(inside).rglob("*.pem"):
            file.chmod(mode)

    def arguments(self, words):
        return [self.moved(word) for word in words]

    def read_only(self):
        return {path: path.stat().st_mtime_ns for path in self.root.rglob("*") if self.root / "var" not in path.parents}


@pytest.fixture
def folders(tmp_path):
    """What `ranc init` and the owners leave: certificates and data for bank, shop and the coordinator."""
    with Federation(tmp_path / "federation", classes=2) as federation:
        for old, name in ("a", "bank"), ("b", "shop"):
            (federation.root / old).rename(federation.root / name)
            federation.authority.equip(federation.root / name / "tls", name, ["127.0.0.1"])
        federation.addresses = dict(zip(("bank", "shop"), federation.addresses.values(), strict=True))
        yield federation


def compose(name, folders, box):
    """Each of these fills the box as its file says, and returns the command and the health check."""
    whole = yaml.safe_load((DEPLOY / "compose" / "compose.yaml").read_text())
    service = whole["services"][name]
    for config in service["configs"]:
        box.write(config["target"], (DEPLOY / "compose" / whole["configs"][config["source"]]["file"]).read_text())
    files, state = (re.sub(r"\$\{.*\}", str(folders.root), volume).split(":") for volume in service["volumes"])
    box.mount(*files[:2])
    box.path(state[1]).mkdir(parents=True)
    return service["command"], service.get("healthcheck", {}).get("test", [])[2:]


def kubernetes(name, folders, box):
    text = (DEPLOY / "kubernetes" / f"{name if name == 'coordinator' else 'party'}.yaml").read_text()
    kinds = {document["kind"]: document for document in yaml.safe_load_all(text)}
    pod = (kinds.get("Job") or kinds["Deployment"])["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    (secret,) = (volume["secret"] for volume in pod["volumes"] if "secret" in volume)
    for file, content in kinds["ConfigMap"]["data"].items():
        box.write(f"{mounts['config']}/{file}", content)
    box.mount(folders.root / name / "tls", mounts["tls"], secret["defaultMode"])
    box.mount(folders.root / name, mounts["data"])
    box.path(mounts["state"]).mkdir(parents=True)
    return container["args"], container.get("livenessProbe", {}).get("exec", {}).get("command", [])[1:]


def systemd(name, folders, box):
    unit = dict(re.findall(r"^(\w+)=(.*)", (DEPLOY / "systemd" / "ranc-party.service").read_text(), re.M))
    box.write("/etc/ranc/party.toml", (DEPLOY / "systemd" / "party.toml").read_text())
    box.mount(folders.root / name / "tls", "/etc/ranc/tls")
    box.mount(folders.root / name, "/srv/ranc")
    box.path(f"/var/lib/{unit['StateDirectory']}").mkdir(parents=True)
    return shlex.split(unit["ExecStart"])[1:], []


@pytest.mark.parametrize(
    "ways", [(compose, compose, compose), (kubernetes, systemd, kubernetes)], ids=["compose", "rest"]
)
def test_the_files_run_a_job(folders, tmp_path, ways):
    boxes = {name: Box(tmp_path / name) for name in ("bank", "shop", "coordinator")}
    commands = {name: way(name, folders, boxes[name]) for name, way in zip(boxes, ways, strict=True)}
    job = boxes["coordinator"].path("/etc/ranc/job.toml")
    assert list(tomllib.loads(job.read_text())["parties"]) == list(folders.addresses)
    for name, address in folders.addresses.items():
        edit(boxes[name].path("/etc/ranc/party.toml"), listen=address)
        edit(job, parties={name: {"address": address}})
    before = [box.read_only() for box in boxes.values()]
    ranc(*boxes["bank"].arguments(commands["bank"][1]), status=3)

    for name in folders.addresses:
        with (tmp_path / f"{name}.log").open("w") as output:
            folders.processes[name] = subprocess.Popen(
                [*RANC, *boxes[name].arguments(commands[name][0])], stderr=output
            )
        folders.callback(folders.stop, name)
    until(lambda: all('"serving"' in (tmp_path / f"{name}.log").read_text() for name in folders.addresses))
    ranc(*boxes["bank"].arguments(commands["bank"][1]))
    ranc(*boxes["coordinator"].arguments(commands["coordinator"][0]))
    for process in folders.processes.values():
        process.terminate()
        assert process.wait(PATIENCE) == 0
    assert len(read_csv(boxes["coordinator"].path("/var/lib/ranc/run/predictions.csv"))) == 150
    assert [box.read_only() for box in boxes.values()] == before


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def test_compose_accepts_its_file_and_keeps_the_parties_apart(tmp_path):
    command = [tool("docker-compose"), "-f", DEPLOY / "compose" / "compose.yaml", "--profile", "job", "config"]
    variables = os.environ | {"RANC_FEDERATION": str(tmp_path), "RANC_GROUP": "1000"}
    services = yaml.safe_load(subprocess.check_output(command, env=variables))["services"]
    bank, shop = (
        {*services[name]["networks"], *(volume["source"] for volume in services[name]["volumes"])}
        for name in ("bank", "shop")
    )
    assert (bank, shop) == tuple({name, str(tmp_path / name)} for name in ("bank", "shop"))


def test_the_manifests_fit_the_kubernetes_schemas():
    command = [tool("kubernetes-validate"), "--strict", *(DEPLOY / "kubernetes").glob("*.yaml")]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "ranc-party.service"
    unit.write_text((DEPLOY / "systemd" / unit.name).read_text().replace("/opt/ranc/bin/ranc", sys.executable))
    result = subprocess.run([tool("systemd-analyze"), "verify", unit], capture_output=True, text=True, check=False)
    assert (result.returncode, unit.name in result.stderr) == (0, False), result.stderr
