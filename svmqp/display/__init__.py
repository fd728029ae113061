"""Text, tables and LaTeX."""
