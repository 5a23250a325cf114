"""Background work with progress and cancellation."""
