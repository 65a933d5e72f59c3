"""Models for people to read: a table, pictures, and `.net` text."""
