"""Properties of rows, other than their claims, and the tests of whether they predict the label."""
