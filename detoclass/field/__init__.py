"""Using a trained model on new recordings, and preparing a dataset."""
