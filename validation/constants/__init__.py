"""What halving and doubling each tuning constant does to the trials, on their tuning half."""
