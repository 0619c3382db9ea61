"""The core of Boundline. Its only public modules are `api` and `testing`."""
