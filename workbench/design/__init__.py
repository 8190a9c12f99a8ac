"""Checked columns, turned into blocks of (Φ, t)."""
