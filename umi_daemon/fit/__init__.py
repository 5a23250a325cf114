"""`umi fit`: which takes a target arm can follow, as a table, as JSON and as a page."""
