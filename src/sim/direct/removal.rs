//! Bodies that leave the simulation at the end of a frame: into a sink, or for a later layer.

use super::Director;
use crate::{
    base::error::Result,
    model::{Sink, frame::Presence},
    sim::{
        rigid::RigidSolver,
        split::{
            breakage::Breakage,
            clusters::{Motions, Pin},
        },
    },
};

impl Director {
    /// Removes the bodies that leave. Returns those that are handed on to a later layer, with the
    /// motions that they go on with.
    pub fn remove_leaving(breakage: &mut Breakage, rigid: &mut dyn RigidSolver) -> Result<Motions> {
        let (model, clusters, time) = (breakage.model, &*breakage.clusters, breakage.time);
        let handed = clusters.motions(clusters.in_later_layers(), rigid)?;
        let is_open = |sink: &&Sink| sink.start <= time;
        let sinks = Vec::from_iter(
            model
                .direction
                .sinks
                .iter()
                .filter(is_open)
                .map(|sink| (sink, sink.region.at(time))),
        );
        let mut leaving = Motions::new();
        if !sinks.is_empty() {
            leaving = clusters.motions(
                clusters
                    .ids()
                    .into_iter()
                    .filter(|&id| !clusters.get(id).immovable),
                rigid,
            )?;
            leaving.retain(|&id, motion| {
                sinks.iter().any(|(sink, contains)| {
                    contains(motion.position) != sink.outside
                        && sink
                            .pieces
                            .binary_search(&clusters.get(id).pieces[0])
                            .is_ok()
                })
            });
        }
        leaving.extend(&handed);
        for &id in leaving.keys() {
            let presence = if handed.contains_key(&id) {
                Presence::HandedOn
            } else {
                Presence::Gone
            };
            breakage.clusters.set_filter(id, None);
            for piece in breakage.clusters.get(id).pieces.clone() {
                breakage.clusters.set_pin(piece, Pin::Absent(presence));
            }
        }
        breakage.remake(leaving, |_, motion| motion.stopped(), rigid)?;
        Ok(handed)
    }
}
