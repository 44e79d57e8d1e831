"""Images, folders, videos and bags, read as one stream of frames."""
