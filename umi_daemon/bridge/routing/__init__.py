"""Says which message fills which of a project's values and cameras."""
