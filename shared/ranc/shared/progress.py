"""How long work tells its caller where it is."""


class Progress:
    """Shows nothing. The command line has displays that do."""

    def stage(self, name: str, total: int | None = None) -> None:
        """A new stage begins, with `total` steps if that is known."""

    def advance(self, steps: int = 1) -> None:
        """Some of the stage's steps are done."""

    def note(self, text: str) -> None:
        """Something that the user should read."""


SILENT = Progress()
