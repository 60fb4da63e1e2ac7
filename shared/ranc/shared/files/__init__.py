"""The files that owners have: tables and matrices in, rosters and id lists in, predictions out."""

from ranc.shared.files.output import write_predictions, write_table
from ranc.shared.files.roster import Roster, read_ids, read_roster
from ranc.shared.files.source import Source, expand

__all__ = ["Roster", "Source", "expand", "read_ids", "read_roster", "write_predictions", "write_table"]
