"""One builder for each corpus: its source, revision, licence and split."""
