"""The folder where work happens: scanning it, saving snapshots of it, and applying edits to it."""
