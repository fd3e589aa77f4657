"""Which group: scan statistics, the searches, significance and descriptions."""
