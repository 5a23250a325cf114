"""The status and the commands that the API and the fleet agent share."""
