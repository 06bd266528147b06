"""`scipy.ndimage`: filters, morphology, labels, measurements and splines, in any rank."""
