"""The checks behind the quality flags: fed with samples, small in memory, free of I/O."""
