"""Joint models fitted to tracks of positions or poses, after Sturm, Stachniss and Burgard (2011)."""
