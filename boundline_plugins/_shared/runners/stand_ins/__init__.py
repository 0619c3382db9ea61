"""What the stand-ins of JavaScript, Go and Rust have in common."""
