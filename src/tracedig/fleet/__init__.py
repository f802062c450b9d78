"""Questions about many runs: their patterns, what to fix first, and whether a change helped."""
