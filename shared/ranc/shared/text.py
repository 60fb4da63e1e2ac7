"""Text from peers and files, made safe to print."""


def printable(text: str) -> str:
    """Escape control and direction characters, so that a terminal shows them instead of obeying them."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def one_line(text: str) -> str:
    """As `printable`, for text that must not be able to start a line of its own."""
    return printable(text).replace("\n", "\\n")
