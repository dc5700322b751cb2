"""One file for each format, with its `Reader`, its `Writer` or both. A file that is put here is found."""
