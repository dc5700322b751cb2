"""Records collected as a whole: to be checked, counted, split and learnt from."""
