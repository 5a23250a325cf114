"""What an export will do, decided before any picture is touched."""
