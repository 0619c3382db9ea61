"""The `retriever` service: an index of the workspace, on DuckDB."""
