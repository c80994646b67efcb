"""Two traces side by side: their passes aligned, how their IR differs at each, and what each came to."""

from irexplorer.trace.comparison.contrast import Contrast, contrast_of
from irexplorer.trace.comparison.figures import Figure, figures_of
from irexplorer.trace.comparison.stops import Alignment, Stop

__all__ = ["Alignment", "Contrast", "Figure", "Stop", "contrast_of", "figures_of"]
