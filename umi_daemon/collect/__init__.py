"""Scripted collection: runs a task again and again, and keeps the attempts that succeed."""
