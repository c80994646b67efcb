"""From tensors to buffers, in this order: `insert_copies`, `bufferize`, `hoist_allocations`."""
