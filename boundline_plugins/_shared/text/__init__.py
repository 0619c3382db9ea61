"""Text for people: pieces of sentences, and Markdown."""
