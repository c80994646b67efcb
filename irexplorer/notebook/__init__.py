"""The Jupyter side: magics, and the explorer widget."""
