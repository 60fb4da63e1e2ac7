"""TOML files checked by pydantic. Unknown keys are errors, and paths are relative to the file."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo

from ranc.shared.errors import InputError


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
            cause = (
                "unknown key; remove it or check its spelling" if fault["type"] == "extra_forbidden" else fault["msg"]
            )
            faults.append(f"{key}: {cause}".removeprefix(": ").replace("Value error, ", ""))
        raise InputError(f"{origin}: {'; '.join(faults)}") from None


def load_settings(model: type[S], path: Path) -> S:
    """Read and validate a TOML file."""
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8, which TOML requires. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    return check_settings(model, values, str(path), path.absolute().parent)
