"""Speech to text and wake words over the Wyoming protocol. Its modules need the `server` extra."""
