# No targets yet.
