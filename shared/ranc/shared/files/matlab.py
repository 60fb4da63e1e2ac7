"""MATLAB files, v5 and v7.3: which variable is the view, which the labels, and which marks the records present."""

import re
from math import prod
from typing import Any

import numpy as np
from scipy import sparse

from ranc.shared.arrays import Mask
from ranc.shared.errors import InputError
from ranc.shared.files import limits
from ranc.shared.files.matrix import checked_sparse
from ranc.shared.files.source import Source, reading
from ranc.shared.files.spelling import shown
from ranc.shared.text import one_line

_LABEL_NAME = re.compile(r"y|gt|gnd|truth|groundtruth|(true_?)?labels?|class(es)?|targets?", re.IGNORECASE)


class Workspace:
    """A file's variables. A cell is a list, and a struct's fields are variables named `struct.field`."""

    def __init__(self, source: Source) -> None:
        from scipy.io.matlab import matfile_version

        self._source = source
        source.file_format()
        with reading(source, "a MATLAB file"):
            is_hdf5 = matfile_version(str(source.path), appendmat=False)[0] == 2
            self.variables = _load_v73(source) if is_hdf5 else _load_v5(source)

    def cells_of_views(self) -> list[str]:
        return [
            name
            for name, value in self.variables.items()
            if isinstance(value, list) and value and all(map(_is_matrix, value))
        ]

    def view(self) -> Any:
        name = self._source.variable
        if name is None:
            candidates = self.cells_of_views() or [name for name, value in self.variables.items() if _is_matrix(value)]
            name = candidates[0] if len(candidates) == 1 else None
        value = self._pick(name, "the view")
        if isinstance(value, list) and len(value) == 1:
            value = value[0]
        if not hasattr(value, "shape"):
            raise self._choose("one matrix")
        return value

    def labels(self) -> Any:
        value = self._pick(self._source.variable or self._label_name(), "the labels")
        labels = _vector(value)
        if labels is None:
            raise self._choose("one vector of labels")
        return labels

    def records(self) -> int | None:
        """How many records the file's own labels count."""
        name = self._label_name()
        labels = _vector(self.variables[name]) if name else None
        return None if labels is None else len(labels)

    def presence(self, view: Any) -> Mask | None:
        """The records that a view has, by a matrix of zeros and ones with a column for each view.

        Unless the owner names it, it is believed only if every row that it marks as absent is blank in the view.
        """
        count = view.shape[0]
        if self._source.presence == "":
            return None
        if self._source.presence:
            name, _, column = self._source.presence.partition(":")
            marks = _marks(self.variables.get(name), count)
            if (
                not (column or "1").isdecimal()
                or not 1 <= int(column or 1) <= len(marks)
                or (not column and len(marks) > 1)
            ):
                raise InputError(
                    f"{self._source.origin}: presence {shown(self._source.presence)} is not {count:,} zeros and ones. "
                    f'Name a vector, or a column from 1, as in presence = "ind:2". The file holds {self._contents()}.'
                )
            return marks[int(column or 1) - 1]
        filled: Mask = np.asarray((abs(view) > 0).sum(axis=1)) > 0
        if filled.all():
            return None
        believed = []
        for value in self.variables.values():
            marks = _marks(value, count)
            if 1 < len(marks) <= self._views() and np.logical_or.reduce(marks).all():
                believed += [mark for mark in marks if mark[filled].all() and not mark.all()]
        return min(believed, key=np.count_nonzero, default=None)

    def _views(self) -> int:
        in_cells = max((len(self.variables[name]) for name in self.cells_of_views()), default=0)
        return in_cells or sum(map(_is_matrix, self.variables.values())) - 1

    def _label_name(self) -> str | None:
        vectors = [name for name, value in self.variables.items() if _vector(value) is not None]
        named = [name for name in vectors if name.lower() == self._source.label_column.lower()]
        usual = named or [name for name in vectors if _LABEL_NAME.fullmatch(name.rpartition(".")[2])]
        return usual[0] if len(usual) == 1 else None

    def _pick(self, name: str | None, what: str) -> Any:
        if name is None or name not in self.variables:
            raise self._choose(what)
        value, cell = self.variables[name], self._source.cell
        if cell and not (isinstance(value, list) and cell <= len(value)):
            raise self._choose("a cell that exists")
        return value[cell - 1] if cell else value

    def _choose(self, what: str) -> InputError:
        path = self._source.path
        return InputError(
            f"{self._source.origin}: name {what}, as {path}:VARIABLE or {path}:VARIABLE:CELL, or with the keys "
            f"variable and cell. The file holds {self._contents()}."
        )

    def _contents(self) -> str:
        def size(value: Any) -> str:
            return f"{len(value)} cells" if isinstance(value, list) else " x ".join(map(str, np.shape(value)))

        return one_line(", ".join(f"{name} ({size(value)})" for name, value in self.variables.items())) or "nothing"


def cell_of_views(source: Source) -> list[Source]:
    """A source for each matrix in the cell that is named, or in the file's only cell of matrices."""
    workspace = Workspace(source)
    names = [name for name in workspace.cells_of_views() if source.variable in (None, name)]
    if len(names) != 1:
        return []
    cells = range(1, len(workspace.variables[names[0]]) + 1)
    return [source.model_copy(update={"variable": names[0], "cell": cell}) for cell in cells]


def _is_matrix(value: Any) -> bool:
    return getattr(value, "ndim", 0) == 2 and min(value.shape) > 1 and value.dtype.kind in "biuf"


def _vector(value: Any) -> Any:
    """Labels as a vector, a cell of words or numbers, or a cell that repeats one vector for each view."""
    if isinstance(value, list):
        if len(value) > 1 and all(isinstance(item, np.ndarray) and item.size <= 1 for item in value):
            return np.array([item.item() if item.size else "" for item in value])
        copies = [_vector(item) for item in value]
        return copies[0] if copies and all(np.array_equal(copy, copies[0]) for copy in copies) else None
    if not hasattr(value, "shape") or not 1 < prod(value.shape) == max(value.shape):
        return None
    return np.ravel(value if isinstance(value, np.ndarray) else value.toarray())


def _marks(value: Any, records: int) -> list[Mask]:
    if not isinstance(value, np.ndarray) or value.ndim != 2 or records not in value.shape:
        return []
    if value.dtype.kind not in "biuf" or not ((value == 0) | (value == 1)).all():
        return []
    return list((value.T if len(value) == records else value) == 1)


def _flatten(variables: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for name, value in variables.items():
        flat.update(_flatten(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value})
    return flat


def _load_v5(source: Source) -> dict[str, Any]:
    from scipy.io import loadmat, whosmat

    def convert(value: Any) -> Any:
        if sparse.issparse(value):
            return checked_sparse(value)
        if value.dtype.names and value.size == 1:
            return {name: convert(value[name].item()) for name in value.dtype.names}
        return [convert(item) for item in value.ravel("F")] if value.dtype == object else value

    path = str(source.path)
    declared = sum(8 * prod(shape) for _, shape, kind in whosmat(path, appendmat=False) if kind != "sparse")
    limits.UNPACKED.check(declared, source.origin)
    variables = loadmat(path, appendmat=False)
    return _flatten({name: convert(value) for name, value in variables.items() if not name.startswith("__")})


def _load_v73(source: Source) -> dict[str, Any]:
    try:
        import h5py
    except ImportError:
        raise InputError(
            f"{source.origin} is a MATLAB v7.3 file, which needs an extra: pip install 'ranc[matlab]'."
        ) from None
    size = 0

    def array(dataset: Any) -> Any:
        nonlocal size
        size += dataset.nbytes
        limits.UNPACKED.check(size, source.origin)
        if dataset.external or dataset.is_virtual or dataset.file != file:
            raise ValueError("it refers to other files")
        return dataset[()]

    def convert(node: Any) -> Any:
        if "MATLAB_sparse" in node.attrs:
            starts = array(node["jc"])
            data, rows = (array(node[part]) if part in node else np.zeros(0, int) for part in ("data", "ir"))
            shape = int(node.attrs["MATLAB_sparse"]), len(starts) - 1
            return checked_sparse(sparse.csc_array((data, rows.astype(np.int64), starts.astype(np.int64)), shape))
        if isinstance(node, h5py.Group):
            return {name: convert(node[name]) for name in node if not name.startswith("#")}
        if node.attrs.get("MATLAB_empty"):
            return np.zeros((0, 0))
        if h5py.check_ref_dtype(node.dtype):
            return [convert(file[reference]) for reference in array(node).ravel()]
        values = array(node).T  # MATLAB stores columns first
        if node.attrs.get("MATLAB_class") == b"char":
            return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in values])
        return values

    with h5py.File(source.path, "r") as file:
        return _flatten(convert(file))
