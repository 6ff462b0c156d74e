"""What is to be done, and what happened. Knows no other part of the package."""
