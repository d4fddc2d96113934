//! DataHub's client, projections and change log.
