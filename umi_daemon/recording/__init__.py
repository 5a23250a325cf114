"""The episode file: writer, reader, repair and quality checks."""
