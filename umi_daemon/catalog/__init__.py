"""Projects, tasks and episodes: the data folder and the SQLite index of it."""
