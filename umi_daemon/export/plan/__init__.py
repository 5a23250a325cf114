"""What a user may choose and what an export will do, as plain values. Cheap to import."""
