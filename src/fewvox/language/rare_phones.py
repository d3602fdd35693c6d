"""What makes a phone rare."""

RARE_BELOW = 10
"""With fewer examples than this, a phone is still modelled mostly from other languages. It may also be a slip."""
