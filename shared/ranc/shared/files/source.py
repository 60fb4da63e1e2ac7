"""Where a view or a roster is, and what its owner says about reading it."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, TypeAlias

from pydantic import Field, field_validator

from ranc.shared.errors import InputError
from ranc.shared.settings import Location, Settings, check_settings
from ranc.shared.text import one_line

Kind: TypeAlias = Literal["number", "category", "boolean", "date", "text"]
FileFormat: TypeAlias = Literal["csv", "parquet", "xlsx", "npy", "npz", "mtx", "svmlight", "mat"]

_SUFFIXES: dict[FileFormat, str] = {
    "csv": ".csv .tsv .tab .psv",
    "parquet": ".parquet .pq",
    "xlsx": ".xlsx .xlsm",
    "npy": ".npy",
    "npz": ".npz",
    "mtx": ".mtx",
    "svmlight": ".svm .svmlight .libsvm",
    "mat": ".mat",
}
_FORMATS = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_FOREIGN = {".xls", ".xlsb", ".ods", ".json", ".jsonl", ".pkl", ".pickle", ".zip", ".bz2", ".xz", ".zst", ".feather"}
_SVMLIGHT_LINE = re.compile(rb"^[-+.\d]+[ \t]+(qid:\d+[ \t]+)?\d+:[-+.\deE]+(?:[ \t]|\r?$)", re.MULTILINE)
_PART = re.compile(r"(.+\.(?:mat|npz|xlsx|xlsm)):([^:]+)(?::(\d+))?", re.IGNORECASE)


class Source(Settings):
    """The `[data]` table of a party's file. `docs/files.md` describes each key."""

    path: Location
    id_column: str = Field("id", min_length=1)
    label_column: str = "label"
    exclude: tuple[str, ...] = ()
    types: dict[str, Kind] = Field(default_factory=dict)
    gaps: tuple[str, ...] = ("NA", "N/A", "NaN", "NaT", "null", "#N/A", "<NA>", "\\N", "?")
    format: FileFormat | None = None

    delimiter: str | None = Field(None, pattern=r"^[\t -!#-/:-@\\^_|~]$")
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    sheet: str | None = None

    variable: str | None = None
    cell: int | None = Field(None, ge=1)
    presence: str | None = None
    records: int | None = Field(None, ge=1)
    transposed: bool | None = None

    @field_validator("exclude", mode="before")
    @classmethod
    def _numbers_are_names(cls, names: object) -> object:
        if isinstance(names, list | tuple):
            return [str(name) if type(name) is int else name for name in names]
        return names

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding or "utf-8")
        except LookupError:
            raise ValueError('unknown encoding; use a name such as "utf-8", "cp1252" or "gbk"') from None
        return encoding

    @classmethod
    def parse(cls, spec: str, **options: Any) -> "Source":
        """Take `FILE`, `BOOK.xlsx:SHEET`, `FILE.npz:ARRAY`, `FILE.mat:VARIABLE` or `FILE.mat:VARIABLE:CELL`."""
        values: dict[str, Any] = {"path": spec}
        if (part := _PART.fullmatch(spec)) and not Path(spec).exists():
            key = "variable" if part[1].lower().endswith((".mat", ".npz")) else "sheet"
            values = {"path": part[1], key: part[2], "cell": part[3]}
        return check_settings(cls, options | values, spec)

    @property
    def name(self) -> str:
        """The default name of the party that serves this view."""
        return "-".join([self._unzipped.stem, *self._parts])

    @property
    def origin(self) -> str:
        """The file as messages name it, in the syntax of `parse`."""
        return one_line(":".join([str(self.path), *self._parts]))

    @property
    def _parts(self) -> list[str]:
        return [str(part) for part in (self.sheet, self.variable, self.cell) if part is not None]

    @property
    def gzipped(self) -> bool:
        return self.path.suffix.lower() == ".gz"

    @property
    def _unzipped(self) -> Path:
        return self.path.with_suffix("") if self.gzipped else self.path

    def open(self) -> io.BufferedIOBase:
        """The file's bytes, unzipped."""
        if self.gzipped:
            import gzip

            return gzip.open(self.path)
        return self.path.open("rb")

    def file_format(self) -> FileFormat:
        """The format that the key or the suffix names. Svmlight has no usual suffix, so it is known by its rows."""
        suffix = self._unzipped.suffix.lower()
        with reading(self, "a data file"):
            if self.path.exists() and not self.path.is_file():
                raise InputError(f"{self.origin} is a folder or a pipe. Name a file.")
            with self.open() as file:
                head = file.read(2**16)
        if not head:
            raise InputError(f"{self.origin} is empty. Export it again.")
        if suffix in _FOREIGN and not self.format:
            raise InputError(f"{self.origin}: ranc does not read {suffix} files. Save it as CSV, xlsx or Parquet.")
        found = self.format or _FORMATS.get(suffix) or ("svmlight" if _SVMLIGHT_LINE.search(head) else "csv")
        if self.gzipped and found not in ("csv", "mtx", "svmlight"):
            raise InputError(f"{self.origin}: a {found} file cannot be read through gzip. Unzip it.")
        for key, formats in ("sheet", ["xlsx"]), ("variable", ["mat", "npz"]), ("cell", ["mat"]), ("presence", ["mat"]):
            if getattr(self, key) and found not in formats:
                raise InputError(f"{self.origin}: a {found} file has no {key}. Remove that setting.")
        return found

    def is_table(self) -> bool:
        """Whether the file has named columns, ids among them."""
        return self.file_format() in ("csv", "parquet", "xlsx")


@contextmanager
def reading(source: Source, expected: str) -> Iterator[None]:
    """Turn a reader's failure into a refusal. Readers raise almost any type of exception on a damaged file."""
    try:
        yield
    except InputError:
        raise
    except MemoryError:
        raise InputError(f"{source.origin} does not fit in memory. Keep only what takes part.") from None
    except Exception as error:
        if isinstance(error, FileNotFoundError | PermissionError | NotADirectoryError):
            raise InputError(f"Cannot read {source.origin}: {error.strerror}. Check the path.") from None
        detail = one_line(str(error).partition("\n")[0][:200])
        raise InputError(f"{source.origin} is damaged, or is not {expected} ({detail}). Export it again.") from None


def expand(source: Source) -> list[Source]:
    """One source for each view of a MATLAB file that holds one cell of views. Any other source stands for itself."""
    if source.cell or (source.format or _FORMATS.get(source.path.suffix.lower())) != "mat":
        return [source]
    from ranc.shared.files.matlab import cell_of_views

    return cell_of_views(source) or [source]
