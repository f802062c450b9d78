"""What the readers of span trees share: a run is recorded call by call, and its conversation has to be rebuilt."""
