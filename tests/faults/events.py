"""Acting at a chosen point of a job that runs in this process."""

from ranc.shared.progress import Progress
from tests.federation import edit, probabilities

PAPER = {"solver": "apg", "max_rounds": 8, "tol": 0}


class At(Progress):
    """Calls `act` after so many rounds of training, and `on_loss` when the coordinator says that it lost a party."""

    def __init__(self, rounds, act, on_loss=lambda: None):
        self._left, self._act, self._on_loss = rounds, act, on_loss
        self._training = False
        self.notes = []

    def stage(self, name, total=None):
        self._training = name.startswith("Training")

    def advance(self, steps=1):
        self._left -= self._training
        if self._training and self._left == 0:
            self._act()

    def note(self, text):
        self.notes.append(text)
        if text.startswith("Lost party"):
            self._on_loss()


def port_of(federation, name):
    return int(federation.addresses[name].rpartition(":")[2])


def dial(federation, name, port, host="127.0.0.1"):
    """Have the job reach a party at another address."""
    edit(federation.job, parties={name: {"address": f"{host}:{port}"}})


def predictions(federation, out="run"):
    return probabilities(federation.coordinator / out / "predictions.csv")
