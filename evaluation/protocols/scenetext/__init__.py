"""Text of any shape, as in Total-Text, CTW1500, ArT, LSVT and MLT."""
