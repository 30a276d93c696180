"""English text, as Cotatron reads it."""
