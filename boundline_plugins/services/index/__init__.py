"""The `retriever` service: an index of the workspace, on DuckDB.

The hook is in `backend`, so that the processes that run `reading` start without the core.
"""
