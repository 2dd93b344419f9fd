"""What the three networks share: layers, model files and the training loop. No GDAL."""
