"""What a receipt signs."""

import orjson


def receipt_text(signer: str, holder: str, nonce: str, entries: int, head: str) -> bytes:
    """States that the signer's log had `entries` entries, the last with hash `head`, on the stream with that nonce."""
    return orjson.dumps(["ranc receipt 1", signer, holder, nonce, entries, head])
