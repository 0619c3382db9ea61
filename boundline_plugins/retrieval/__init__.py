"""What uses a retriever: the `index` command, two tools and the `code` context source."""
