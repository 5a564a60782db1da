"""errstate and seterr: hearing of division by zero, overflow, underflow and invalid operations."""
