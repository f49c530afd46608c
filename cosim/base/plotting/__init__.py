"""What every plot shares: pens, the house style, and signals over time."""
