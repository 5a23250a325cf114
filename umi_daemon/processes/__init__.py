"""Starting, pausing and ending worker processes."""
