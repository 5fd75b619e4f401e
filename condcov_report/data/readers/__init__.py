"""One reader for each family of file formats, and what they share."""
