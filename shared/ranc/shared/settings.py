"""TOML files checked by pydantic. Unknown keys are errors, and paths are relative to the file."""

import re
import tomllib
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo

from ranc.shared.errors import InputError
from ranc.shared.text import one_line


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


Location = Annotated[Path, AfterValidator(_beside_the_file)]


class Settings(BaseModel):
    """The base of every table in a configuration file."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, validate_default=True, allow_inf_nan=False, populate_by_name=True, defer_build=True
    )


S = TypeVar("S", bound=Settings)


def check_settings(model: type[S], values: dict[str, Any], origin: str, folder: Path = Path()) -> S:
    """Validate `values`, naming `origin` and each key at fault."""
    try:
        return model.model_validate(values, context={"folder": folder})
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            key = ".".join(str(part) for part in fault["loc"])
            cause = _unknown_key(model, key) if fault["type"] == "extra_forbidden" else fault["msg"]
            faults.append(f"{key}: {cause}".removeprefix(": ").replace("Value error, ", ""))
        raise InputError(one_line(f"{origin}: {'; '.join(faults)}")) from None


def _keys(annotation: Any, table: str = "") -> Iterator[str]:
    if isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield table + (field.alias or name)
            yield from _keys(field.annotation, f"{table}{field.alias or name}.")
    for inner in get_args(annotation):
        yield from _keys(inner, table)


def _unknown_key(model: type[Settings], key: str) -> str:
    """Suggest a key of that name, in whichever table, or else one that is spelled much like it."""
    known = {name.rpartition(".")[2]: name for name in _keys(model)}
    close = get_close_matches(key.rpartition(".")[2].lower(), known, 1, 0.75)
    return f"unknown key; did you mean {known[close[0]]}?" if close else "unknown key; remove it or check its spelling"


def load_settings(model: type[S], path: Path) -> S:
    """Read and validate a TOML file."""
    try:
        text = re.sub("\r\n?", "\n", _text(path.read_bytes()))
        values = tomllib.loads(text)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Name the TOML file.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. {_remedy(text, error)}") from None
    return check_settings(model, values, str(path), path.absolute().parent)


def _text(content: bytes) -> str:
    if content.isascii():
        return content.decode()
    from ftfy import guess_bytes

    return guess_bytes(content)[0].removeprefix("\ufeff")


def _remedy(text: str, error: tomllib.TOMLDecodeError) -> str:
    at = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(at[1]) - 1 if at else -1]
    if "\\" in line:
        return "Write a path with / in place of each backslash."
    if re.search("[\u2018-\u201f\u00a0]", line):
        return "Retype the line with straight quotes and plain spaces."
    return 'Write key = "text", key = 1.5 or key = true, with each key once.'
