"""Making a base: a small network that has learnt to imitate a large one."""
