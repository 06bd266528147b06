"""What every device shares: when work starts, plans, memory, the queue of launches, transfers, fork and exit."""
