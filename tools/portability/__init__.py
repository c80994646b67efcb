"""Check, from any machine, the code that irexplorer makes for other processors and systems."""
