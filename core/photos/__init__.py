"""Enhancement of oblique survey photos with a GAN (Han, Ai, Wen and Jiang)."""
