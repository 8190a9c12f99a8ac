"""Tables, files and partitions, turned into checked blocks of (Φ, t)."""
