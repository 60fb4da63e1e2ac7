import pytest

from ranc.shared.errors import InputError
from ranc.shared.files import read_roster


@pytest.fixture
def roster(file):
    def read(labels, **options):
        return read_roster(file("id;Label\n" + "".join(f"r{at};{v}\n" for at, v in enumerate(labels)), **options))

    return read


@pytest.mark.parametrize(
    ("labels", "classes", "positions"),
    [
        (["dog", "", "Cat", "dog"], ("Cat", "dog"), [1, -1, 0, 1]),
        (["10", "+1", "-1", "2"], ("-1", "+1", "2", "10"), [3, 1, 0, 2]),
        (["007", "7", "1.10", "1.1"] * 2, ("1.1", "1.10", "007", "7"), [2, 3, 1, 0] * 2),
        (["a", "A", "None"], ("A", "a", "None"), [1, 0, 2]),
        (["0.5", "1.5", "0.5", "1.5", "2.5", "2.5"], ("0.5", "1.5", "2.5"), [0, 1, 0, 1, 2, 2]),
    ],
)
def test_classes_are_as_spelled_in_any_row_order(roster, labels, classes, positions):
    found = roster(labels)
    assert (found.classes, found.labels.tolist(), found.notes) == (classes, positions, [])
    assert roster(labels[::-1]).classes == classes


def test_spellings_of_one_class_are_merged_and_told(roster):
    found = roster(["yes", "Yes ", "yes", "1", "1.0", "1"])
    assert (found.classes, found.labels.tolist()) == (("1", "yes"), [1, 1, 1, 0, 0, 0])
    assert "'Yes', 'yes' are one class" in found.notes[0]


def test_a_gap_word_is_unlabelled_unless_it_is_a_class(roster):
    found = roster(["EU", "NA", "AS"])
    assert found.labels.tolist() == [1, -1, 0]
    assert "gaps = []" in found.notes[0]
    assert roster(["EU", "NA", "AS"], gaps=[]).classes == ("AS", "EU", "NA")


def test_many_classes_with_one_member_each(roster):
    assert roster(range(100)).labels.tolist() == list(range(100))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a", "a", ""], "only one class, 'a'"),
        (["", ""], "no labels"),
        ([at / 7 for at in range(30)] * 5, "continuous target.*classifier"),
        (["1,5", "2,25", "3,75", "0,1"], "continuous"),
        ([at * 937 for at in range(40)], "continuous"),
        ([f"c{at}" for at in range(1001)], "more than 1,000 classes"),
    ],
)
def test_labels_that_cannot_train_a_classifier(roster, labels, message):
    with pytest.raises(InputError, match=message):
        roster(labels)


def test_numbers_can_be_declared_classes(roster):
    assert len(roster([250.1, 401.9, 272.4], types={"label": "category"}).classes) == 3


def test_a_missing_label_column(roster):
    with pytest.raises(InputError, match=r"no label column 'y'.*'id', 'Label'"):
        roster(["a", "b"], label_column="y")
