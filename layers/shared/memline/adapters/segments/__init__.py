"""The segment index: each space as immutable columnar segments in the store, searched exactly in this process."""
