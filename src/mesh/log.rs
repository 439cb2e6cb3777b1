//! The repairs that were made to a mesh, in words.

use std::collections::BTreeMap;

use crate::base::math::significant;

use crate::base::text::counted;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum RepairAction {
    Welded,
    Stitched,
    DroppedEmpty,
    DroppedDoubles,
    DroppedFlat,
    Turned,
    Filled,
    Thickened,
    Untangled,
    United,
    LeftOverlapping,
    Trimmed,
    Remeshed,
}

#[derive(Default)]
pub struct RepairLog {
    counts: BTreeMap<RepairAction, usize>,
    /// The smallest and the largest thickness given to a sheet.
    thickness: Option<[f64; 2]>,
}

impl RepairLog {
    pub fn add(&mut self, action: RepairAction, count: usize) {
        if count > 0 {
            *self.counts.entry(action).or_default() += count;
        }
    }

    pub fn has(&self, action: RepairAction) -> bool {
        self.counts.contains_key(&action)
    }

    pub fn note_thickness(&mut self, all: impl IntoIterator<Item = f64>) {
        for thickness in all {
            let [least, most] = self.thickness.unwrap_or([thickness; 2]);
            self.thickness = Some([least.min(thickness), most.max(thickness)]);
        }
    }

    pub fn absorb(&mut self, other: Self) {
        (other.counts.into_iter()).for_each(|(action, count)| self.add(action, count));
        self.note_thickness(other.thickness.into_iter().flatten());
    }

    pub fn lines(&self) -> Vec<String> {
        let short = |length: f64| significant(length, 3);
        let thickness = match self.thickness.unwrap_or_default().map(short) {
            [least, most] if least == most => format!(" to {most}"),
            [least, most] => format!(" to between {least} and {most}"),
        };
        let line = |(action, &count): (&RepairAction, &usize)| {
            let (verb, noun, rest) = match action {
                RepairAction::Welded => ("closed", "hairline gap", " between vertices"),
                RepairAction::Stitched => ("stitched", "T-junction", ""),
                RepairAction::DroppedEmpty => ("dropped", "triangle", " with no area"),
                RepairAction::DroppedDoubles => ("dropped", "doubled triangle", ""),
                RepairAction::DroppedFlat => ("dropped", "shell", " with no volume"),
                RepairAction::Turned => ("turned", "triangle", " to face outward"),
                RepairAction::Filled => ("filled", "hole", ""),
                RepairAction::Thickened => ("thickened", "sheet", thickness.as_str()),
                RepairAction::United => ("united", "shell", " that overlapped or touched"),
                RepairAction::Untangled => ("mended", "shell", " that passed through itself"),
                RepairAction::LeftOverlapping => {
                    ("bonded", "shell", " that cross too often to be united")
                }
                RepairAction::Trimmed => ("trimmed", "part", " that reached into another material"),
                RepairAction::Remeshed => ("rebuilt", "surface", " as a level set"),
            };
            format!("{verb} {}{rest}", counted(count, noun))
        };
        self.counts.iter().map(line).collect()
    }
}
