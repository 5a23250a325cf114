"""From episode files to datasets. Needs neither the catalog nor a device."""
