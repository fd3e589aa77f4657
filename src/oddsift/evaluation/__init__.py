"""Metrics, simulators and the comparison of methods."""
