"""Scores as tables that people read: ranked lists, reasons, roll-ups and the live top N."""
