"""Cloud masks: a U-Net, then a hidden Markov random field (Cheng and Cui)."""
