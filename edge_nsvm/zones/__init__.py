"""Named parts of a fixed camera's frame, each of which is classified on its own."""

from edge_nsvm.zones.file import read_plan, read_zones, write_zones
from edge_nsvm.zones.zone import MAX_ZONES, Zone, check_zones

__all__ = ["MAX_ZONES", "Zone", "check_zones", "read_plan", "read_zones", "write_zones"]
