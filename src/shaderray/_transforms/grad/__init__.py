"""`grad` and `vjp`: a tape of the forward pass, and the rules that walk it backward."""
