"""Test strength in JavaScript, TypeScript, Go and Rust: what changed, and what the tests ran of it."""
