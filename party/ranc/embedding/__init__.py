"""Local voting multi-view embedding."""
