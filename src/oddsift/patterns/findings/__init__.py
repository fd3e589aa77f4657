"""From significant regions to distinct events, their words and their part in the ranking."""
