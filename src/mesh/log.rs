//! What was done to a mesh, in words.

use std::collections::BTreeMap;

use crate::base::math::significant;

use crate::base::text::counted;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Deed {
    Welded,
    Stitched,
    DroppedEmpty,
    DroppedDoubles,
    DroppedFlat,
    Turned,
    Filled,
    Thickened,
    United,
    Trimmed,
    Remeshed,
}

#[derive(Default)]
pub struct Log {
    counts: BTreeMap<Deed, usize>,
    /// The least and the most.
    thickness: Option<[f64; 2]>,
}

impl Log {
    pub fn add(&mut self, deed: Deed, count: usize) {
        if count > 0 {
            *self.counts.entry(deed).or_default() += count;
        }
    }

    pub fn note_thickness(&mut self, all: impl IntoIterator<Item = f64>) {
        for thickness in all {
            let [least, most] = self.thickness.unwrap_or([thickness; 2]);
            self.thickness = Some([least.min(thickness), most.max(thickness)]);
        }
    }

    pub fn absorb(&mut self, other: Self) {
        (other.counts.into_iter()).for_each(|(deed, count)| self.add(deed, count));
        self.note_thickness(other.thickness.into_iter().flatten());
    }

    pub fn lines(&self) -> Vec<String> {
        let short = |length: f64| significant(length, 3);
        let thickness = match self.thickness.unwrap_or_default().map(short) {
            [least, most] if least == most => format!(" to {most}"),
            [least, most] => format!(" to between {least} and {most}"),
        };
        let line = |(deed, &count): (&Deed, &usize)| {
            let (verb, noun, rest) = match deed {
                Deed::Welded => ("closed", "hairline gap", " between vertices"),
                Deed::Stitched => ("stitched", "T-junction", ""),
                Deed::DroppedEmpty => ("dropped", "triangle", " with no area"),
                Deed::DroppedDoubles => ("dropped", "doubled triangle", ""),
                Deed::DroppedFlat => ("dropped", "shell", " with no volume"),
                Deed::Turned => ("turned", "triangle", " to face outward"),
                Deed::Filled => ("filled", "hole", ""),
                Deed::Thickened => ("thickened", "sheet", thickness.as_str()),
                Deed::United => ("united", "shell", " that overlapped or touched"),
                Deed::Trimmed => ("trimmed", "part", " that reached into another material"),
                Deed::Remeshed => ("rebuilt", "surface", " as a level set"),
            };
            format!("{verb} {}{rest}", counted(count, noun))
        };
        self.counts.iter().map(line).collect()
    }
}
