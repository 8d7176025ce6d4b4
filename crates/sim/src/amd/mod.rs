//! Executes AMD code objects.
