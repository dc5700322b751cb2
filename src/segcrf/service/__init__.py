"""The HTTP service and its page. `limits` needs no extra, so that the command's help can show the defaults."""
