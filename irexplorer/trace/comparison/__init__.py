"""Two traces side by side: their passes aligned, how their IR differs at each, and what each came to."""

from irexplorer.trace.comparison.contrast import Contrast, TextContrast, contrast_of
from irexplorer.trace.comparison.figures import Figure, figures_of
from irexplorer.trace.comparison.stops import Alignment, Stop

__all__ = ["Alignment", "Contrast", "Figure", "Stop", "TextContrast", "contrast_of", "figures_of"]
