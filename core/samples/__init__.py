"""Synthetic scenes for trying the tools."""
