"""The checks behind the quality flags: fed with samples, constant in memory, free of I/O."""
