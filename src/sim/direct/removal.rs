//! Bodies that leave the simulation at the end of a frame: into a sink, or for a later layer.

use super::Director;
use crate::{
    base::error::Result,
    model::{Sink, frame::Presence},
    sim::{
        backend::Backend,
        split::{
            breakage::Damage,
            clusters::{Motions, Pin},
        },
    },
};

impl Director {
    /// Returns those that are handed on, with the motions that they go on with.
    pub fn dismiss(damage: &mut Damage, backend: &mut dyn Backend) -> Result<Motions> {
        let (model, clusters, time) = (damage.model, &*damage.clusters, damage.time);
        let handed = clusters.motions(clusters.guests(), backend)?;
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
                    .filter(|&id| !clusters.get(id).fixed),
                backend,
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
            damage.clusters.set_passing(id, None);
            for piece in damage.clusters.get(id).pieces.clone() {
                damage.clusters.set_pin(piece, Pin::Away(presence));
            }
        }
        damage.remake(leaving, |_, motion| motion.stopped(), backend)?;
        Ok(handed)
    }
}
