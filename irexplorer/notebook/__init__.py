"""The Jupyter side: magics, and the explorer widget.

Start with `magics` or `explorer`. The widget's front end is in `extension/`, and `views` answers it.
"""
