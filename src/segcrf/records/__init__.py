"""Records in, tagged records out: the streaming behind `segcrf tag`."""
