"""What is shown without the explorer, and so without a script: plain text, HTML, SVG and DOT.

Start with `html`, which is what a cell shows for a trace, a step or a diff.
"""
