"""Names in a federation's folders, and the settings that make up the paper's method."""

from pathlib import Path

from ranc.shared.errors import InputError

COORDINATOR = "coordinator"
JOB_FILE = "job.toml"
PARTY_FILE = "party.toml"


def local_parties(run: Path) -> dict[str, Path]:
    """Each party's file, if the folder was written by `ranc local`."""
    return {path.parent.name: path for path in sorted(run.glob(f"parties/*/{PARTY_FILE}"))}


def as_published(party: dict[str, object], job: dict[str, object]) -> tuple[dict[str, object], dict[str, object]]:
    """The keys of the parties' and the job's files, with those that `--paper` stands for."""
    fixed_party, fixed_job = {"release": "all", "learner": "linear"}, {"vote": "plain"}
    given = party | job
    clashes = [
        f"--{key} {given[key]}" for key, value in (fixed_party | fixed_job).items() if given.get(key, value) != value
    ]
    clashes += ["--solver consensus"] * (job.get("solver") == "consensus")
    if clashes:
        raise InputError(f"--paper is the method as published, which rules out {' and '.join(clashes)}. Drop one.")
    return party | fixed_party, {"solver": "apg"} | job | fixed_job
