"""Code as rows of coloured tokens: a step's IR (`listing`), and what the user wrote (`source`)."""
