//! The index over the fragments of long traces, which the compiler's [`Search`] walks.

use std::collections::{HashMap, HashSet};

use glassbox_compiler::{Fragment, Key, Search};
use glassbox_dbom::{Digest, TraceId};

use super::{Growth, Staged};
use crate::Error;
use crate::sql::{Packed, Session, sql};

/// Up to this many spans, reading a trace whole costs less than indexing it.
pub(super) const LONG_TRACE: usize = 128;

/// Indexes the new fragments of long traces, and every fragment of a trace that has just become long.
pub(super) async fn extend(
    session: &mut Session,
    new: &[&Staged],
    growth: &HashMap<TraceId, Growth>,
) -> Result<(), Error> {
    let lengthened = growth.iter().filter(|(_, it)| it.before <= LONG_TRACE && it.after > LONG_TRACE);
    let whole = sql("SELECT body, digest FROM fragments WHERE trace_id IN (SELECT trace FROM {batch})")
        .column("trace", lengthened.map(|(trace, _)| *trace))
        .all::<(Packed<Fragment>, Digest)>(session)
        .await?;
    let added = new.iter().filter(|it| growth[&it.fragment.trace_id].before > LONG_TRACE);
    let fragments = whole
        .iter()
        .map(|(Packed(fragment), digest)| (fragment, *digest))
        .chain(added.map(|it| (&it.fragment, it.digest)));
    let rows: Vec<_> = fragments.flat_map(|(it, digest)| it.keys().into_iter().map(move |key| (key, digest))).collect();
    sql("INSERT INTO fragment_keys (trace_id, number, digest)
         SELECT trace, wanted, id FROM {batch} WHERE true ON CONFLICT DO NOTHING")
    .column("trace", rows.iter().map(|(key, _)| key.trace_id))
    .column("wanted", rows.iter().map(|(key, _)| key.number()))
    .column("id", rows.iter().map(|(_, digest)| *digest))
    .run(session)
    .await
}

/// Adds to `found` the fragments of long traces that `staged` bears on.
pub(super) async fn search(session: &mut Session, staged: &[Staged], found: &mut Vec<Fragment>) -> Result<(), Error> {
    let long = sql("SELECT trace_id FROM traces WHERE trace_id IN (SELECT trace FROM {batch}) AND spans > $1")
        .bind(LONG_TRACE)
        .column("trace", staged.iter().filter(|it| !it.opens_trace).map(|it| it.fragment.trace_id))
        .all(session)
        .await?;
    let long: HashSet<TraceId> = long.into_iter().map(|(trace,)| trace).collect();
    let (mut search, mut read) = (Search::default(), HashSet::new());
    for fragment in found.iter().filter(|fragment| long.contains(&fragment.trace_id)) {
        search.add(fragment);
    }
    for Staged { fragment, digest, .. } in staged.iter().filter(|it| long.contains(&it.fragment.trace_id)) {
        search.start_from(fragment);
        read.insert(*digest);
    }

    while let wanted = search.wanted()
        && !wanted.is_empty()
    {
        let mut listed = sql("SELECT DISTINCT trace_id, digest FROM fragment_keys
                              WHERE (trace_id, number) IN (SELECT trace, wanted FROM {batch})")
        .column("trace", wanted.iter().map(|key| key.trace_id))
        .column("wanted", wanted.iter().map(Key::number))
        .all::<(TraceId, Digest)>(session)
        .await?;
        listed.retain(|(_, digest)| read.insert(*digest));
        let bodies = sql("SELECT body FROM fragments WHERE (trace_id, digest) IN (SELECT trace, id FROM {batch})
                          ORDER BY staged_at")
        .column("trace", listed.iter().map(|(trace, _)| *trace))
        .column("id", listed.iter().map(|(_, digest)| *digest))
        .all(session)
        .await?;
        for (Packed(fragment),) in bodies {
            search.add(&fragment);
            found.push(fragment);
        }
    }
    Ok(())
}
