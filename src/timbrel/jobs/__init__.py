"""Files and folders in, files out."""
