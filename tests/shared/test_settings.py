import pytest

from ranc.shared.errors import InputError
from ranc.shared.files import Source
from ranc.shared.settings import Settings, load_settings


class Party(Settings):
    name: str
    rounds: int = 3
    data: Source | None = None


def load(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "party.toml"
    path.write_bytes(text.encode(encoding))
    return load_settings(Party, path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_file_is_read_as_editors_save_it(tmp_path, encoding, end):
    party = load(tmp_path, end.join(['name = "Crédit"', "[data]", 'path = "in/view.csv"', ""]), encoding)
    assert (party.name, party.data.path) == ("Crédit", tmp_path / "in" / "view.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('name = "a"\nRounds = 2', r"Rounds: unknown key; did you mean rounds\?"),
        ('name = "a"\nexclude = ["x"]', r"exclude: unknown key; did you mean data.exclude\?"),
        ('name = "a"\n[data]\npath = "v"\nid-column = "k"', r"did you mean data.id_column\?"),
        ('name = "a"\ncolour = 2', "colour: unknown key; remove it"),
        ('name = "a"\nrounds = "many"', "rounds: .*integer"),
        ('name = "a"\n[data]\npath = "v"\nencoding = "klingon"', "data.encoding: unknown encoding"),
        ('name = "C:\\Users\\me"\n', "line 1.*with / in place of each backslash"),
        ("name = \u201ca\u201d\n", "line 1.*straight quotes"),
        ("name = bank\n", 'line 1.*key = "text"'),
        ("", "name: .*required"),
    ],
)
def test_a_fault_names_its_key_or_line_and_a_remedy(tmp_path, text, message):
    with pytest.raises(InputError, match=f"party.toml.*{message}"):
        load(tmp_path, text)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*absent\.toml"):
        load_settings(Party, tmp_path / "absent.toml")
