"""The rule language: typed expression trees and straight-line programs."""
