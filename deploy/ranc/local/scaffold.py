"""`ranc init`: an authority, and a folder with a commented file for each participant."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ranc.local.layout import COORDINATOR, JOB_FILE, PARTY_FILE, as_published
from ranc.shared.addresses import split_address
from ranc.shared.certificates import Authority
from ranc.shared.errors import InputError
from ranc.shared.identity import to_pem
from ranc.shared.storage import private_folder, require_unused, write_private

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
_AUTHORITY = "authority"

_PARTY = """\
# Party {name}. Paths are relative to this file, and its folder holds the party's state.

# Where to listen. Write "0.0.0.0:PORT" if the certified host is not an address of this machine.
listen = {address}

# The most classes that a job may have. With the number of columns, it sets the default budget.
classes = {classes}

# auto, linear or rbf.
learner = {learner}

# "default" releases at most a few noisy numbers for each record; `ranc party check` shows how many.
# "all" answers from the features themselves, as in the paper, and lets a coordinator rebuild them.
release = {release}
# budget = 3

[data]
path = "data.csv"
id_column = "id"
# This column, if the file has it, is never a feature.
label_column = "label"
# exclude = ["name"]

[policy]
coordinators = ["{coordinator}"]
# Add "scores" to allow joint predictions for records outside a job.
replies = ["held_out_residual", "residual", "block_update"]
# tasks = ["default"]
# solvers = ["consensus"]
# min_cohort = 20
# With this key, only jobs with these digests run. A refusal gives the job's digest.
# approved_jobs = []
"""

_JOB = """\
# A job. Paths are relative to this file, and its folder holds the coordinator's state.

# A party's release serves one task.
task = "default"
out = "run"

# consensus, or the paper's apg, admm or rank1.
solver = {solver}
vote = {vote}

# "all" keeps the records that every party holds, and "any" those that some party holds.
overlap = "all"
# holdout = 0.2

# Seconds for which a party may be away before the job stops.
deadline = 30

[labels]
# One row for each record that takes part. An empty label means unlabelled.
path = "labels.csv"
id_column = "id"
label_column = "label"
# Training shows the labels to every party. Allow that, or have them randomised first.
# share = true
# epsilon = 2.0
"""


def _quoted(values: Mapping[str, Any]) -> dict[str, str]:
    return {key: json.dumps(value) for key, value in values.items()}


def _endpoints(specs: list[str]) -> dict[str, str]:
    parties: dict[str, str] = {}
    for spec in specs:
        name, _, address = spec.partition("=")
        if not _NAME.fullmatch(name) or not address:
            raise InputError(f"{spec!r} is not NAME=HOST:PORT with a name of letters, digits, dots, - and _.")
        if name.casefold() in {COORDINATOR, _AUTHORITY, *map(str.casefold, parties)}:
            raise InputError(f"The name {name} is taken. Give each party its own.")
        if not split_address(address)[1] or address in parties.values():
            raise InputError(f"Party {name} needs an address of its own, with a port from 1 to 65535.")
        parties[name] = address
    return parties


def scaffold(folder: Path, specs: list[str], classes: int, *, paper: bool, own_keys: bool) -> list[str]:
    """Write the folders, and return what to do next."""
    parties = _endpoints(specs)
    require_unused(folder)
    party, job = as_published({}, {}) if paper else ({}, {})
    party = {"learner": "auto", "release": "default", "classes": classes} | party
    job = {"solver": "consensus", "vote": "weighted"} | job

    authority = Authority.create(private_folder(folder / _AUTHORITY))
    authority.equip(private_folder(folder / COORDINATOR) / "tls", COORDINATOR, [])
    text, requests = _JOB.format(**_quoted(job)), []
    for name, address in parties.items():
        home, host = private_folder(folder / name), split_address(address)[0]
        if own_keys:
            write_private(private_folder(home / "tls") / "ca.pem", to_pem(authority.certificate).encode())
            requests += [
                f"     ranc cert request {home} --name {name} --host {host}",
                f"     ranc cert sign {folder / _AUTHORITY} {home / 'tls/request.pem'} --name {name} "
                f"--out {home / 'tls/certificate.pem'}",
            ]
        else:
            authority.equip(home / "tls", name, [host])
        content = _PARTY.format(name=name, coordinator=COORDINATOR, **_quoted(party | {"address": address}))
        write_private(home / PARTY_FILE, content.encode())
        text += f"\n[parties.{json.dumps(name) if '.' in name else name}]\naddress = {json.dumps(address)}\n"
    job_file = folder / COORDINATOR / JOB_FILE
    write_private(job_file, text.encode())
    return [
        f"Wrote {folder}. Keep {folder / _AUTHORITY} secret, and give each participant its own folder only.",
        *(["0. Each owner makes its key and a request, and you sign the request:", *requests] if requests else []),
        "1. Each owner names its data in its file, then runs:",
        *(f"     ranc party {verb} {folder / name / PARTY_FILE}" for name in parties for verb in ("check", "serve")),
        "2. The coordinator names its labels in its file, says there how they may be shared, then runs:",
        f"     ranc run {job_file}",
    ]
