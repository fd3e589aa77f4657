"""Plain results in; terminal text, CSV, JSON and HTML out."""
