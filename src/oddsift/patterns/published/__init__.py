"""The Fast Generalized Subset Scan as published, and the baselines that its paper compares."""
