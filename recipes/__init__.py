"""The commands that rebuild the shipped models. docs/rebuilding.md says how to run them."""
