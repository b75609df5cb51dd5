//! No right outlives its end, whatever becomes of its namespace or its cluster.
