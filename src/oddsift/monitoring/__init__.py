"""One time-stamped table in, each period scanned against a moving history, a timeline out."""
