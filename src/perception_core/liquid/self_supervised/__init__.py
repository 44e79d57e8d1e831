"""Training with no labels: masks from pours of coloured water, on pictures that CUT has made clear."""
