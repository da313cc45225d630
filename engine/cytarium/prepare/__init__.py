"""From raw values to analysis input: compensation, scales, gates and gene selection."""
