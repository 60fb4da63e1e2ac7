"""How large a file may be. Each limit is far above real use, and turns a hang or a crash into a refusal."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

from ranc.shared.errors import InputError


@dataclass(frozen=True)
class Limit:
    most: int
    what: str
    remedy: str

    def check(self, count: int, origin: object) -> None:
        if count > self.most:
            raise InputError(f"{origin} has more than {self.most:,} {self.what}, which is the limit. {self.remedy}")


ROWS = Limit(100_000_000, "rows", "Keep only the records that take part.")
TABLE_COLUMNS = Limit(20_000, "columns", "Save so wide a view as a matrix (.npy or .npz).")
MATRIX_COLUMNS = Limit(20_000_000, "columns", "Drop the unused columns, or hash them into fewer.")
CATEGORIES = Limit(1_000_000, "categories", "Exclude the column, or group its values.")
CLASSES = Limit(1_000, "classes", "Check that this is the label column, or merge rare classes.")
LINE = Limit(4 * 2**20, "bytes in one row", "Check that it is a table, and that every quote is closed.")
UNPACKED = Limit(32 * 2**30, "bytes once unpacked", "Keep only the records and columns that take part.")
WORKBOOK = Limit(2 * 2**30, "bytes once unpacked", "Save the sheet as CSV.")

INFLATION = 200
"""Above `FREELY_UNPACKED` bytes, packed text may grow this many times. Real tables grow 3 to 30 times."""
FREELY_UNPACKED = 256 * 2**20


def inflation_limit(path: Path) -> Limit:
    """The most text that a packed file of this size may hold."""
    most = min(UNPACKED.most, max(FREELY_UNPACKED, INFLATION * path.stat().st_size))
    return Limit(most, "bytes once unpacked", "If the file is sound, unpack it and save it as plain CSV.")


def unpacked_size(archive: Path) -> int:
    """The size that a zip archive declares, which `zipfile` never reads beyond."""
    with zipfile.ZipFile(archive) as members:
        return sum(member.file_size for member in members.infolist())
