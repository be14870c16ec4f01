"""What can be proved of a graph: degrees, dependence, and the terms of its sum."""
