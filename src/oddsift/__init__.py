"""Which records to look at first, which groups form a pattern, why, and how sure that is."""
