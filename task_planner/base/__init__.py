"""What every part needs: text, JSON values and masking. Knows no other part."""
