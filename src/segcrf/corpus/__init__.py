"""Reading and writing labelled corpora: one file for each format, behind one detection step."""
