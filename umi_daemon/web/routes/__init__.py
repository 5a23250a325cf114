"""The API, one module a subject. A handler validates, calls one method and answers."""
