"""Which record first: the detectors, their reasons and the on-line queue."""
