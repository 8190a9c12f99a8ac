"""Tables, plots, reports, widgets and saved files."""
