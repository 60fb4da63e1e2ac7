"""What a reply must satisfy beyond the order and the shapes of `ranc.shared.wire.grammar`."""

import numpy as np

from ranc.shared.wire import messages as m

_SLACK = 2
"""E and the block update have no eigenvalue above 1. This leaves room for an inexact solve."""


def check_reply(request: m.Message, reply: m.Message, budget: int | None) -> None:
    """Raises `ProtocolError` if no honest party, having stated this budget, could answer so."""
    if isinstance(reply, m.Welcome | m.HeldOutResidual) and budget is not None and reply.released > budget:
        raise m.ProtocolError(f"it says that it released {reply.released} numbers, more than its budget of {budget}")
    if (
        isinstance(request, m.Multiply | m.Update)
        and isinstance(reply, m.Residual | m.BlockUpdate)
        and np.linalg.norm(reply.values) > _SLACK * np.linalg.norm(request.values)
    ):
        raise m.ProtocolError("its reply is larger than the request, which a ridge operator can only shrink")
