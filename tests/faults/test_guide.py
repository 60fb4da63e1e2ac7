"""The commands of docs/two-organisations.md, as written but for their ports."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.faults.waiting import until
from tests.federation import Federation, free_port, read_csv

GUIDE = Path(__file__).parents[2] / "docs" / "two-organisations.md"


def commands():
    text = GUIDE.read_text().replace("7001", str(free_port())).replace("7002", str(free_port()))
    for block in re.findall(r"```sh\n(.*?)```", text, re.S):
        yield from block.splitlines()
        if "party serve" in block:
            yield from block.replace("shop", "bank").splitlines()


def test_the_guide_ends_in_an_audited_job(tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    shell = {
        "shell": True,
        "cwd": tmp_path,
        "env": os.environ | {"BANK": "127.0.0.1", "SHOP": "127.0.0.1", "PATH": path},
    }
    with Federation(tmp_path / "source", classes=2) as source:
        for old, new in ("a/data", "bank"), ("b/data", "shop"), ("coordinator/labels", "labels"):
            shutil.copy(source.root / f"{old}.csv", tmp_path / f"{new}.csv")
        for number, command in enumerate(commands()):
            if "party serve" in command:
                log = tmp_path / f"{number}.log"
                with log.open("w") as output:
                    source.processes[number] = subprocess.Popen(f"exec {command}", stderr=output, **shell)
                source.callback(source.stop, number)
                assert '"serving"' in until(log.read_text)
            else:
                subprocess.run(command, check=True, **shell)
    assert len(read_csv(tmp_path / "federation" / "coordinator" / "run" / "predictions.csv")) == 150
