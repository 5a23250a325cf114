"""What may be recorded and when: gates, the state machine, and its effects."""
