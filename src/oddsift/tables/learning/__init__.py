"""From a history to its schema: each column's role, values and bins, and the time."""
