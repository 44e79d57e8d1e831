"""Finding the rectangle of a book cover, a door or a drawer front."""
