"""The `perception` command. A verb declares its arguments, calls a function and prints."""
