"""Learn how a book, lid, door or drawer opens from one demonstration, and open others."""
