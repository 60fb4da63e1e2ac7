"""CSV files of results. Text is written as it was spelled, but never so that a spreadsheet would run it."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from ranc.shared.errors import InputError
from ranc.shared.files.spelling import guard_formula
from ranc.shared.storage import replacing

_BLOCK_CELLS = 200_000
_QUOTED = re.compile(r'[",;\t\r\n]')
_NOT_PLAIN = re.compile(r"""[",;\t\r\n]|\0[-=+@']""")


def write_predictions(
    path: Path | None,
    ids: Sequence[str],
    classes: Sequence[str],
    probabilities: NDArray[Any],
    extra: Mapping[str, Sequence[str]] = MappingProxyType({}),
) -> None:
    """Write `id,label,p_<class>...` and the `extra` columns, to standard output if `path` is None.

    The label is the most probable class. A row of NaN, for a record that nobody could score, is left empty.
    """
    best = np.where(np.isnan(probabilities).any(axis=1), len(classes), probabilities.argmax(axis=1))
    labels = np.array([*classes, ""], object)[best].tolist()
    header = ["id", "label", *(f"p_{name}" for name in classes), *extra]
    _write(path, _blocks(header, [ids, labels], probabilities, list(extra.values())))


def write_table(path: Path | None, ids: Sequence[str], names: Sequence[str], values: NDArray[Any]) -> None:
    """Write an `id` column and a matrix, with every digit, as a file that a party can serve."""
    _write(path, _blocks(["id", *names], [ids], values, []))


def _blocks(
    header: list[str], before: list[Sequence[str]], values: NDArray[Any], after: list[Sequence[str]]
) -> Iterator[bytes]:
    texts = before + after
    if any(len(column) != len(values) for column in texts) or len(header) != len(texts) + values.shape[1]:
        raise ValueError("the ids, names and values differ in size")
    yield (",".join(_fields(header)) + "\n").encode()
    step = max(1, _BLOCK_CELLS // len(header))
    for start in range(0, len(values), step):
        rows = slice(start, start + step)
        # A JSON array of arrays is CSV but for its brackets, and orjson prints floats far faster than Python does.
        printed = orjson.dumps(np.ascontiguousarray(values[rows]), option=orjson.OPT_SERIALIZE_NUMPY)
        numbers = printed[2:-2].replace(b"null", b"").decode().split("],[")
        columns = [*(_fields(text[rows]) for text in before), numbers, *(_fields(text[rows]) for text in after)]
        yield ("\n".join(map(",".join, zip(*columns, strict=True))) + "\n").encode()


def _fields(values: Sequence[str]) -> Sequence[str]:
    if not _NOT_PLAIN.search("\0" + "\0".join(values)):
        return values
    written = {value: _quote(guard_formula(value)) for value in set(values)}
    return [written[value] for value in values]


def _quote(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _QUOTED.search(text) else text


def _write(path: Path | None, blocks: Iterator[bytes]) -> None:
    if path is None:
        sys.stdout.flush()
        sys.stdout.buffer.writelines(blocks)  # UTF-8, whatever the locale
        sys.stdout.flush()
        return
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is a folder or a device. Name a file.")
    try:
        with replacing(path) as file:
            file.writelines(blocks)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
