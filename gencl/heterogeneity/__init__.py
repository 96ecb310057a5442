"""Variation in behaviour: noise within a driver, and traits between drivers."""
