"""The built-in plugins. They use `boundline_core.api`, and nothing that an outside package could not."""
