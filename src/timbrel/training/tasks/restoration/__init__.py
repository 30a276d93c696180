"""Training restorers."""
