"""Claim-preserving changes to texts."""
