import csv

import pytest

from ranc.shared.files import Source


@pytest.fixture
def table(tmp_path):
    """Write columns as a CSV file with ids, and return its source."""

    def write(columns, name="view.csv", separator=",", **options):
        count = len(next(iter(columns.values())))
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, delimiter=separator)
            writer.writerow(["id", *columns])
            writer.writerows(zip((f"r{row}" for row in range(count)), *columns.values(), strict=True))
        return Source(path=tmp_path / name, **options)

    return write
