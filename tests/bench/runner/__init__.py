"""The parts of speed.py."""

OURS = "offramp"
OURS_ON_CRANELIFT = "offramp, Cranelift"
PLAIN_C = "plain C"


class Failure(Exception):
    """Ends the run with a message."""
