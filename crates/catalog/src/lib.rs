//! An embedded stand-in for DataHub.
