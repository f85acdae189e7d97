"""The built-in tasks. Each module is one task, and has the form of a user's task file."""
