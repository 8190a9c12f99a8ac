"""Results as text and HTML, the report and the panel."""
