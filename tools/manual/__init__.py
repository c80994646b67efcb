"""What MkDocs needs beyond `docs/`: the references, which are generated from the definitions, and hooks."""
