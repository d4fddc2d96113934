//! The reconcilers and the pod executor.
