"""Reading source files and command lines."""
