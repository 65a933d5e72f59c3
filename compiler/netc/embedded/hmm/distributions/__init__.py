"""Each distribution is one definition for both targets: density, statistics, update and sampler."""
