"""Traits of drivers with confidence intervals, and their differences between conditions."""
