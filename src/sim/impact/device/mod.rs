//! Large lattices, in compute shaders (`shaders/impact`).
//!
//! The host lists the nodes and links, and reads the outcome in one wait. In between, the device works
//! out each bond's law, and takes all time steps with all that happens in them.

mod layout;
mod links;
mod nodes;
mod report;
mod shapes;
#[cfg(test)]
mod tests;

use bytemuck::cast_slice;
use rayon::prelude::*;

use self::{
    layout::{buffers, kernels::lattice as kernels},
    links::Links,
    nodes::Nodes,
    report::Report,
};
use super::{ImpactContext, islands::Island, outcome::Outcome, posed::PosedIsland};
use crate::{
    base::error::Result,
    gpu::{AnyBuffer, Compute, Device, Usage, untyped},
    model::{BondId, Model},
    sim::{backend::Contact, rules::NONE},
};
pub use layout::SHADERS;

/// A lattice with fewer ringing pieces and blows is left to the host's threads, as each time step costs
/// the device two dispatches.
const MIN_SOURCES: usize = 10_000;
/// One thread adds up a node's slots, and all others wait for it.
const MAX_SLOTS: u32 = 2048;

pub struct DeviceLattice {
    compute: Compute,
    has_shapes: bool,
    min_sources: usize,
}

/// A lattice that the device is working on.
pub struct Running<'a> {
    compute: &'a mut Compute,
    nodes: Nodes<'a>,
    links: Links,
}

/// The numbers of things that buffers have an element for.
struct Sizes {
    nodes: usize,
    bonds: usize,
    contacts: usize,
    slots: usize,
}

impl DeviceLattice {
    /// Returns `None` where no lattice is likely to be large enough, or the model's bonds do not fit the device's
    /// bindings.
    pub fn for_model(device: &Device, model: &Model) -> Result<Option<Self>> {
        // Only bonded pieces ring, and each bond has at most two.
        if model.pieces.len().min(2 * model.bonds.len()) < MIN_SOURCES {
            return Ok(None);
        }
        let lattice = Self::new(device, MIN_SOURCES)?;
        let fits = lattice.can_bind(&[(buffers::bond_shapes.untyped(), model.bonds.len())]);
        Ok(fits.then_some(lattice))
    }

    fn new(device: &Device, min_sources: usize) -> Result<Self> {
        Ok(Self {
            compute: Compute::new(device, &SHADERS)?,
            has_shapes: false,
            min_sources,
        })
    }

    /// The buffers' lengths, if all of these ring at once.
    pub fn likely_lengths(pieces: usize, bonds: usize, contacts: usize) -> Vec<(AnyBuffer, usize)> {
        // Contacts take the place of bonds as those break.
        let slots = 2 * bonds.max(contacts);
        let mut lengths = Sizes {
            nodes: pieces,
            bonds,
            contacts,
            slots,
        }
        .lengths();
        let shapes = untyped![buffers: bond_shapes, bond_balls, break_times];
        lengths.extend(shapes.map(|buffer| (buffer, bonds)));
        lengths
    }

    /// Only the host's lattice can run ahead of the step, as a sinking striker needs.
    pub(super) fn is_worthwhile(&self, context: &ImpactContext, island: &Island) -> bool {
        let is_blow = |contact: &&Contact| contact.is_blow(context.clusters, context.settings);
        island.ringing.len() + island.contacts.len() >= self.min_sources
            && island.ringing.len() + island.contacts.par_iter().filter(is_blow).count()
                >= self.min_sources
            && !(island.contacts.par_iter()).any(|contact| context.sinking_side(contact).is_some())
    }

    /// Starts a whole step's work. Returns `None` where the lattice does not suit the device.
    pub(super) fn start<'a>(&'a mut self, posed: PosedIsland<'a>) -> Result<Option<Running<'a>>> {
        let mut nodes = Nodes::new(posed);
        let links = Links::new(&mut nodes);
        let sizes = Sizes {
            nodes: nodes.records.len(),
            bonds: links.bonds.len(),
            contacts: links.contacts.len(),
            slots: links.slots,
        };
        let lengths = sizes.lengths();
        if !self.can_bind(&lengths) || nodes.records.iter().any(|node| node.slot_count > MAX_SLOTS)
        {
            return Ok(None);
        }
        self.reserve(&lengths)?;
        self.upload(&nodes, &links)?;
        self.record(&sizes, nodes.posed.time_steps());
        let compute = &mut self.compute;
        Ok(Some(Running {
            compute,
            nodes,
            links,
        }))
    }

    fn can_bind(&self, lengths: &[(AnyBuffer, usize)]) -> bool {
        (lengths.iter()).all(|&(buffer, length)| length as u64 <= self.compute.max_elements(buffer))
    }

    /// A buffer that grows gets an eighth to spare, since a lattice may grow in step after step.
    fn reserve(&mut self, lengths: &[(AnyBuffer, usize)]) -> Result<()> {
        for &(buffer, length) in lengths {
            if length > self.compute.length(buffer) {
                let room = (length + length / 8).min(self.compute.max_elements(buffer) as usize);
                self.compute.reserve(buffer, room)?;
            }
        }
        Ok(())
    }

    fn upload(&mut self, nodes: &Nodes, links: &Links) -> Result<()> {
        let (compute, posed) = (&mut self.compute, &nodes.posed);
        if !std::mem::replace(&mut self.has_shapes, true) {
            shapes::upload(compute, posed.context)?;
        }
        let lattice = layout::Lattice {
            bonds: links.bonds.len() as u32,
            time_step: posed.time_step(),
            stable_step: posed.stable_step,
        };
        let break_time = |bond| match posed.context.clusters.is_intact(bond) {
            true => NONE,
            false => 0,
        };
        let bonds = BondId::all(posed.context.model.bonds.len());
        compute.write(buffers::lattice, &[lattice])?;
        compute.write(buffers::break_times, &Vec::from_iter(bonds.map(break_time)))?;
        compute.write(buffers::nodes, &nodes.records)?;
        compute.write(buffers::node_motions, &nodes.motions)?;
        compute.write(buffers::node_poses, &nodes.poses)?;
        compute.write(buffers::node_events, &nodes.events)?;
        compute.write(buffers::bond_states, &links.bonds)?;
        compute.write(buffers::contact_links, &links.contacts)
    }

    fn record(&mut self, sizes: &Sizes, time_steps: u32) {
        let [nodes, bonds, contacts] =
            [sizes.nodes, sizes.bonds, sizes.contacts].map(|size| size as u32);
        let compute = &mut self.compute;
        compute.stage("blows");
        compute.run(kernels::begin_bonds, bonds);
        compute.run(kernels::begin_contacts, contacts);
        // The slots are empty, so this only starts the waves.
        compute.run(kernels::advance_nodes, nodes);
        for now in 1..=time_steps {
            compute.run_with(kernels::advance_links, bonds + contacts, [now, 0, 0]);
            compute.run(kernels::advance_nodes, nodes);
        }
        compute.run_with(kernels::report_bonds, bonds, [time_steps + 1, 0, 0]);
        compute.run(kernels::report_contacts, contacts);
        compute.run(kernels::report_nodes, nodes);
        compute.submit();
    }

    pub fn usage(&mut self) -> Usage {
        self.compute.usage()
    }
}

impl Running<'_> {
    /// Waits for the device.
    pub fn finish(self) -> Result<Outcome> {
        let (nodes, links) = (&self.nodes, &self.links);
        let parts = [
            (buffers::node_reports.untyped(), 1..nodes.records.len()),
            (buffers::bond_reports.untyped(), 0..links.bonds.len()),
            (buffers::contact_reports.untyped(), 0..links.contacts.len()),
            (buffers::link_flags.untyped(), 0..links.len()),
        ];
        (self.compute).read_parts(
            parts,
            |[node_reports, bond_reports, contact_reports, link_flags]| {
                let report = Report {
                    nodes,
                    links,
                    node_reports: cast_slice(node_reports),
                    bond_reports: cast_slice(bond_reports),
                    contact_reports: cast_slice(contact_reports),
                    link_flags: cast_slice(link_flags),
                };
                report.outcome()
            },
        )
    }
}

impl Sizes {
    fn lengths(&self) -> Vec<(AnyBuffer, usize)> {
        let groups: [(&[AnyBuffer], usize); 5] = [
            (
                &untyped![buffers: nodes, node_motions, node_poses, node_events, node_reports],
                self.nodes,
            ),
            (
                &untyped![buffers: bond_states, bond_links, bond_strengths, bond_reports],
                self.bonds,
            ),
            (
                &untyped![buffers: contact_links, contact_reports],
                self.contacts,
            ),
            (
                &untyped![buffers: link_flags, link_stresses, faces],
                self.bonds + self.contacts,
            ),
            (&untyped![buffers: slots, slot_links], self.slots),
        ];
        (groups.iter())
            .flat_map(|&(buffers, length)| buffers.iter().map(move |&buffer| (buffer, length)))
            .collect()
    }
}
