"""Shell text: `parser` makes a tree, `walker` goes through it, and `judge` keeps the tally."""
