"""The audit checks that depend on whose folder it is, a party's or the coordinator's."""

from functools import partial
from pathlib import Path

from ranc.coordinator.audit.replay import replay_coordinator
from ranc.local.layout import PARTY_FILE
from ranc.party.audit.leakage import Leakage, leakage
from ranc.party.audit.replay import replay_party
from ranc.party.config import PartyConfig
from ranc.shared.audit.replayed import Replayed
from ranc.shared.audit.verify import Verified
from ranc.shared.errors import InputError
from ranc.shared.settings import load_settings


def replay(found: Verified, party_file: Path | None = None) -> Replayed:
    log = found.log
    if log.folder.resolve().name != "audit":
        raise InputError(f"{log.folder} is a copy of the log alone. Replay needs the participant's whole folder.")
    if len(found.roles) > 1:
        raise InputError(
            f"A party and a coordinator share {log.state}, so it cannot be replayed. Give each its own `state`."
        )
    if "coordinator" in found.roles:
        return replay_coordinator(log)
    return replay_party(log, partial(_config, found, party_file))


def exposure(found: Verified, party_file: Path | None = None) -> Leakage:
    if found.roles == {"coordinator"}:
        raise InputError("This is a coordinator's folder. Leakage is measured in a party's, where the features are.")
    return leakage(found.log, _config(found, party_file))


def _config(found: Verified, party_file: Path | None) -> PartyConfig:
    path = party_file or found.log.state / PARTY_FILE
    if not path.is_file():
        raise InputError(f"There is no {path}, which says where the features are. Name the party's file with --party.")
    return load_settings(PartyConfig, path)
