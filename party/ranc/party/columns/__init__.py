"""An owner's columns: what each holds, which are features, and how they become numbers."""

from ranc.party.columns.copies import label_copies
from ranc.party.columns.encoder import Encoded, Encoder
from ranc.party.columns.reading import read_view, view_from_data
from ranc.party.columns.summary import describe
from ranc.party.columns.view import View

__all__ = ["Encoded", "Encoder", "View", "describe", "label_copies", "read_view", "view_from_data"]
