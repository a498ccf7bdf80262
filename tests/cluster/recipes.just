# Test the cluster on real PostgreSQL, Temporal, Redis and nginx. THREADS sets the size of the proof, 500 by default
test-cluster *filter: plugins
    cargo build --workspace --locked --features toolcell/cluster
    tests/cluster/with-servers cargo test --workspace --locked --test cluster -- --test-threads 1 {{ filter }}

# Time an agent's turn on a cluster, beside one on SQLite. The profile is `release` or `dev`
bench-cluster profile="release": plugins
    cargo build --workspace --locked --features toolcell/cluster --profile {{ profile }}
    tests/cluster/with-servers cargo test --workspace --locked --test cluster --profile {{ profile }} -- --nocapture cost::
