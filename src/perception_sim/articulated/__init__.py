"""Books, doors and drawers that open by contact."""
