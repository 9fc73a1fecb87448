"""Plans that join data, shortcuts, detectors and mitigations."""
