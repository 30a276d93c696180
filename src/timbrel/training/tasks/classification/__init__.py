"""Training the classifier behind the timeline."""
