"""Tables, files and partitions, turned into checked columns."""
