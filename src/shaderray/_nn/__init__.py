"""`sr.nn`: the layers of neural networks, as functions of arrays whose channels come last."""
