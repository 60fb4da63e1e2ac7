"""The private side: the only code that holds features. What it hands out is a `Disclosure`."""
