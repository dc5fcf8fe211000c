"""Limits on what a scenario or a sweep may ask for. Each is far above real use, and is refused before any work."""

SCENARIO_BYTES = 50_000_000
DATA_BYTES = 200_000_000
ROWS = 1_000_000
EXAMPLES = 10**15  # n stays an exact float
MAGNITUDE = 1e100  # of beta, times and the like, whose squares and products must stay finite
COORDINATES = 10_000
STEPS = 10_000_000
CHECKPOINTS = 10_000
CLAIMS = 1_000
NAME_LENGTH = 200
PATHS = 100_000_000
DATASETS = 1_000_000
SWEEP_POINTS = 10_000
