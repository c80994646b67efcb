"""The passes, a folder for each phase. `pipeline` puts them in order."""
