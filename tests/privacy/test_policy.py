"""Each key under [policy] refuses a job before a label is sent or budget is spent."""

import re

import pytest

from ranc.coordinator import Predictor
from ranc.party.policy import Policy
from ranc.shared.errors import PeerError
from tests.federation import edit, entries, write_csv
from tests.privacy.probing import Client, cohort, lesson, table_of

FORBIDDING = {
    "coordinators": ["someone else"],
    "tasks": ["another"],
    "solvers": ["consensus"],
    "replies": ["held_out_residual"],
    "min_cohort": 150,
    "max_roster": 149,
    "max_rounds": 6,
    "min_gamma": 1.5,
    "max_gamma": 0.5,
    "approved_jobs": [],
}
JOB = {"solver": "apg", "gamma": 1.0, "max_rounds": 5}


@pytest.mark.parametrize("key", Policy.model_fields)
def test_a_key_refuses_before_any_cost(federation, key):
    federation.write_view("b", federation.views["b"][1:], federation.ids[1:])
    edit(federation.file("b"), policy={key: FORBIDDING[key]})
    with pytest.raises(PeerError, match=f"Party b refused.*`{key}`"):
        federation.serve().run(**JOB)
    assert "teach" not in {entry["type"] for entry in entries(federation.coordinator)}
    assert table_of(federation, "a").width == table_of(federation, "b").width == 0
    assert any(key in e["fields"]["reason"] for e in entries(federation.root / "b") if e["type"] == "refusal")


def test_a_job_at_every_limit_runs(single):
    single.write_view("a", single.views["a"][1:], single.ids[1:])
    limits = {"min_cohort": 149, "max_roster": 150, "max_rounds": 7, "min_gamma": 1.0, "max_gamma": 1.0}
    names = {"tasks": ["default"], "solvers": ["apg"], "replies": ["held_out_residual", "residual"]}
    edit(single.file("a"), policy=limits | names)
    single.serve().run(**JOB)
    assert len(table_of(single).ids) == 149


def test_more_classes_than_the_party_allows(single):
    edit(single.file("a"), classes=2)
    with pytest.raises(PeerError, match="3 classes"):
        single.serve().run()


def test_gamma_is_checked_in_each_request(single):
    edit(single.file("a"), policy={"min_gamma": 0.1})
    with Client(single.serve()) as client:
        assert "min_gamma" in client.begin(single.ids, lesson(150, 0, gamma=0.01)).reason
    assert table_of(single).width == 0


def test_scores_are_off_by_default(single):
    edit(single.file("a"), policy={"replies": None})
    single.serve().run()
    with Predictor(single.coordinator / "run") as predictor, pytest.raises(PeerError, match="scores are not permitted"):
        predictor.predict(single.ids[:3])


def test_a_model_serves_only_its_own_coordinator(single):
    single.authority.equip(single.root / "second/tls", "second", [])
    edit(single.file("a"), policy={"coordinators": ["coordinator", "second"]})
    job = single.serve().run()["job"]
    with Client(single, "second") as client:
        assert "another coordinator" in client.greet(job=job, purpose="score").reason


def test_approval_covers_terms_cohort_and_labels(single):
    def refused_digest(**changes):
        with pytest.raises(PeerError, match="not approved") as refusal:
            single.run("refused", **changes)
        return re.search("[0-9a-f]{64}", str(refusal.value))[0]

    edit(single.file("a"), policy={"approved_jobs": []})
    single.serve()
    digest = refused_digest()
    single.stop("a")
    edit(single.file("a"), policy={"approved_jobs": [digest]})
    single.serve().run()
    assert table_of(single).width == 2

    digests = {digest, refused_digest(solver="admm")}
    labels = [single.classes[c] if known else "" for c, known in zip(single.truth, single.labelled, strict=True)]
    for ids, column in (single.ids[:-1], labels[:-1]), (single.ids, ["c1", *labels[1:]]):
        write_csv(single.coordinator / "labels.csv", ["id", "label"], zip(ids, column, strict=True))
        digests.add(refused_digest(solver=None))
    assert len(digests) == 4


def test_the_first_lesson_must_be_the_one_committed_to(single):
    with Client(single.serve()) as client:
        client.greet()
        client.ask(cohort(single.ids, lesson(150, 0)))
        assert "committed to" in client.ask(lesson(150, 1)).reason
    assert table_of(single).width == 0
