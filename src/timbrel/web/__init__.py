"""The local page. Needs the `web` extra."""
