"""One file for each kind of data, and what the text files and the workbooks share."""
