"""The web page on which a user marks a recording's changes of state."""
