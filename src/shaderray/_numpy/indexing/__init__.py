"""Reading and writing by index arrays, masks and conditions."""
