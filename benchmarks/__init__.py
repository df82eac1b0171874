"""Speed and accuracy beside other libraries. docs/performance.md has the method and results."""
