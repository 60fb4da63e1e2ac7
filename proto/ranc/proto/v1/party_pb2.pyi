from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Frame(_message.Message):
    __slots__ = ("message", "data")
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    message: Message
    data: bytes
    def __init__(self, message: _Optional[_Union[Message, _Mapping]] = ..., data: _Optional[bytes] = ...) -> None: ...

class Matrix(_message.Message):
    __slots__ = ("rows", "columns")
    ROWS_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    rows: int
    columns: int
    def __init__(self, rows: _Optional[int] = ..., columns: _Optional[int] = ...) -> None: ...

class Blob(_message.Message):
    __slots__ = ("size",)
    SIZE_FIELD_NUMBER: _ClassVar[int]
    size: int
    def __init__(self, size: _Optional[int] = ...) -> None: ...

class Message(_message.Message):
    __slots__ = ("round", "hello", "welcome", "refusal", "receipt", "compare", "compared", "match", "matched", "cohort", "acknowledgement", "teach", "held_out_residual", "multiply", "residual", "update", "block_update", "finish", "score", "scores")
    ROUND_FIELD_NUMBER: _ClassVar[int]
    HELLO_FIELD_NUMBER: _ClassVar[int]
    WELCOME_FIELD_NUMBER: _ClassVar[int]
    REFUSAL_FIELD_NUMBER: _ClassVar[int]
    RECEIPT_FIELD_NUMBER: _ClassVar[int]
    COMPARE_FIELD_NUMBER: _ClassVar[int]
    COMPARED_FIELD_NUMBER: _ClassVar[int]
    MATCH_FIELD_NUMBER: _ClassVar[int]
    MATCHED_FIELD_NUMBER: _ClassVar[int]
    COHORT_FIELD_NUMBER: _ClassVar[int]
    ACKNOWLEDGEMENT_FIELD_NUMBER: _ClassVar[int]
    TEACH_FIELD_NUMBER: _ClassVar[int]
    HELD_OUT_RESIDUAL_FIELD_NUMBER: _ClassVar[int]
    MULTIPLY_FIELD_NUMBER: _ClassVar[int]
    RESIDUAL_FIELD_NUMBER: _ClassVar[int]
    UPDATE_FIELD_NUMBER: _ClassVar[int]
    BLOCK_UPDATE_FIELD_NUMBER: _ClassVar[int]
    FINISH_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    round: int
    hello: Hello
    welcome: Welcome
    refusal: Refusal
    receipt: Receipt
    compare: Compare
    compared: Compared
    match: Match
    matched: Matched
    cohort: Cohort
    acknowledgement: Acknowledgement
    teach: Teach
    held_out_residual: HeldOutResidual
    multiply: Multiply
    residual: Residual
    update: Update
    block_update: BlockUpdate
    finish: Finish
    score: Score
    scores: Scores
    def __init__(self, round: _Optional[int] = ..., hello: _Optional[_Union[Hello, _Mapping]] = ..., welcome: _Optional[_Union[Welcome, _Mapping]] = ..., refusal: _Optional[_Union[Refusal, _Mapping]] = ..., receipt: _Optional[_Union[Receipt, _Mapping]] = ..., compare: _Optional[_Union[Compare, _Mapping]] = ..., compared: _Optional[_Union[Compared, _Mapping]] = ..., match: _Optional[_Union[Match, _Mapping]] = ..., matched: _Optional[_Union[Matched, _Mapping]] = ..., cohort: _Optional[_Union[Cohort, _Mapping]] = ..., acknowledgement: _Optional[_Union[Acknowledgement, _Mapping]] = ..., teach: _Optional[_Union[Teach, _Mapping]] = ..., held_out_residual: _Optional[_Union[HeldOutResidual, _Mapping]] = ..., multiply: _Optional[_Union[Multiply, _Mapping]] = ..., residual: _Optional[_Union[Residual, _Mapping]] = ..., update: _Optional[_Union[Update, _Mapping]] = ..., block_update: _Optional[_Union[BlockUpdate, _Mapping]] = ..., finish: _Optional[_Union[Finish, _Mapping]] = ..., score: _Optional[_Union[Score, _Mapping]] = ..., scores: _Optional[_Union[Scores, _Mapping]] = ...) -> None: ...

class Hello(_message.Message):
    __slots__ = ("version", "nonce", "job", "purpose", "task", "classes", "solver", "replies", "max_rounds", "gamma", "seed")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    NONCE_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    PURPOSE_FIELD_NUMBER: _ClassVar[int]
    TASK_FIELD_NUMBER: _ClassVar[int]
    CLASSES_FIELD_NUMBER: _ClassVar[int]
    SOLVER_FIELD_NUMBER: _ClassVar[int]
    REPLIES_FIELD_NUMBER: _ClassVar[int]
    MAX_ROUNDS_FIELD_NUMBER: _ClassVar[int]
    GAMMA_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    version: int
    nonce: str
    job: str
    purpose: str
    task: str
    classes: _containers.RepeatedScalarFieldContainer[str]
    solver: str
    replies: _containers.RepeatedScalarFieldContainer[str]
    max_rounds: int
    gamma: float
    seed: int
    def __init__(self, version: _Optional[int] = ..., nonce: _Optional[str] = ..., job: _Optional[str] = ..., purpose: _Optional[str] = ..., task: _Optional[str] = ..., classes: _Optional[_Iterable[str]] = ..., solver: _Optional[str] = ..., replies: _Optional[_Iterable[str]] = ..., max_rounds: _Optional[int] = ..., gamma: _Optional[float] = ..., seed: _Optional[int] = ...) -> None: ...

class Welcome(_message.Message):
    __slots__ = ("version", "release", "released", "budget", "entries", "head", "signature")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    RELEASED_FIELD_NUMBER: _ClassVar[int]
    BUDGET_FIELD_NUMBER: _ClassVar[int]
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    HEAD_FIELD_NUMBER: _ClassVar[int]
    SIGNATURE_FIELD_NUMBER: _ClassVar[int]
    version: int
    release: int
    released: int
    budget: int
    entries: int
    head: str
    signature: str
    def __init__(self, version: _Optional[int] = ..., release: _Optional[int] = ..., released: _Optional[int] = ..., budget: _Optional[int] = ..., entries: _Optional[int] = ..., head: _Optional[str] = ..., signature: _Optional[str] = ...) -> None: ...

class Refusal(_message.Message):
    __slots__ = ("reason",)
    REASON_FIELD_NUMBER: _ClassVar[int]
    reason: str
    def __init__(self, reason: _Optional[str] = ...) -> None: ...

class Receipt(_message.Message):
    __slots__ = ("last", "entries", "head", "signature")
    LAST_FIELD_NUMBER: _ClassVar[int]
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    HEAD_FIELD_NUMBER: _ClassVar[int]
    SIGNATURE_FIELD_NUMBER: _ClassVar[int]
    last: bool
    entries: int
    head: str
    signature: str
    def __init__(self, last: bool = ..., entries: _Optional[int] = ..., head: _Optional[str] = ..., signature: _Optional[str] = ...) -> None: ...

class Compare(_message.Message):
    __slots__ = ("point",)
    POINT_FIELD_NUMBER: _ClassVar[int]
    point: Blob
    def __init__(self, point: _Optional[_Union[Blob, _Mapping]] = ...) -> None: ...

class Compared(_message.Message):
    __slots__ = ("point", "tag")
    POINT_FIELD_NUMBER: _ClassVar[int]
    TAG_FIELD_NUMBER: _ClassVar[int]
    point: Blob
    tag: Blob
    def __init__(self, point: _Optional[_Union[Blob, _Mapping]] = ..., tag: _Optional[_Union[Blob, _Mapping]] = ...) -> None: ...

class Match(_message.Message):
    __slots__ = ("points", "send_tags")
    POINTS_FIELD_NUMBER: _ClassVar[int]
    SEND_TAGS_FIELD_NUMBER: _ClassVar[int]
    points: Blob
    send_tags: bool
    def __init__(self, points: _Optional[_Union[Blob, _Mapping]] = ..., send_tags: bool = ...) -> None: ...

class Matched(_message.Message):
    __slots__ = ("points", "tags")
    POINTS_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    points: Blob
    tags: Blob
    def __init__(self, points: _Optional[_Union[Blob, _Mapping]] = ..., tags: _Optional[_Union[Blob, _Mapping]] = ...) -> None: ...

class Cohort(_message.Message):
    __slots__ = ("records", "ids", "commitment")
    RECORDS_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    COMMITMENT_FIELD_NUMBER: _ClassVar[int]
    records: int
    ids: Blob
    commitment: str
    def __init__(self, records: _Optional[int] = ..., ids: _Optional[_Union[Blob, _Mapping]] = ..., commitment: _Optional[str] = ...) -> None: ...

class Acknowledgement(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Teach(_message.Message):
    __slots__ = ("targets", "weights", "gamma", "release", "salt")
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    GAMMA_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    SALT_FIELD_NUMBER: _ClassVar[int]
    targets: Matrix
    weights: Matrix
    gamma: float
    release: bool
    salt: str
    def __init__(self, targets: _Optional[_Union[Matrix, _Mapping]] = ..., weights: _Optional[_Union[Matrix, _Mapping]] = ..., gamma: _Optional[float] = ..., release: bool = ..., salt: _Optional[str] = ...) -> None: ...

class HeldOutResidual(_message.Message):
    __slots__ = ("values", "own_columns", "more", "released")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    OWN_COLUMNS_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    RELEASED_FIELD_NUMBER: _ClassVar[int]
    values: Matrix
    own_columns: bool
    more: bool
    released: int
    def __init__(self, values: _Optional[_Union[Matrix, _Mapping]] = ..., own_columns: bool = ..., more: bool = ..., released: _Optional[int] = ...) -> None: ...

class Multiply(_message.Message):
    __slots__ = ("values", "gamma")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    GAMMA_FIELD_NUMBER: _ClassVar[int]
    values: Matrix
    gamma: float
    def __init__(self, values: _Optional[_Union[Matrix, _Mapping]] = ..., gamma: _Optional[float] = ...) -> None: ...

class Residual(_message.Message):
    __slots__ = ("values",)
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: Matrix
    def __init__(self, values: _Optional[_Union[Matrix, _Mapping]] = ...) -> None: ...

class Update(_message.Message):
    __slots__ = ("values", "c", "gamma")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    C_FIELD_NUMBER: _ClassVar[int]
    GAMMA_FIELD_NUMBER: _ClassVar[int]
    values: Matrix
    c: float
    gamma: float
    def __init__(self, values: _Optional[_Union[Matrix, _Mapping]] = ..., c: _Optional[float] = ..., gamma: _Optional[float] = ...) -> None: ...

class BlockUpdate(_message.Message):
    __slots__ = ("values",)
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: Matrix
    def __init__(self, values: _Optional[_Union[Matrix, _Mapping]] = ...) -> None: ...

class Finish(_message.Message):
    __slots__ = ("targets", "mix", "gamma")
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    MIX_FIELD_NUMBER: _ClassVar[int]
    GAMMA_FIELD_NUMBER: _ClassVar[int]
    targets: Matrix
    mix: _containers.RepeatedScalarFieldContainer[float]
    gamma: float
    def __init__(self, targets: _Optional[_Union[Matrix, _Mapping]] = ..., mix: _Optional[_Iterable[float]] = ..., gamma: _Optional[float] = ...) -> None: ...

class Score(_message.Message):
    __slots__ = ("records", "ids")
    RECORDS_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    records: int
    ids: Blob
    def __init__(self, records: _Optional[int] = ..., ids: _Optional[_Union[Blob, _Mapping]] = ...) -> None: ...

class Scores(_message.Message):
    __slots__ = ("values",)
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: Matrix
    def __init__(self, values: _Optional[_Union[Matrix, _Mapping]] = ...) -> None: ...
