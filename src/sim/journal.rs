//! A list of what has changed since a copy was last brought up to date.

use crate::model::IdRange;

/// Until it is first taken, everything counts as changed, so it costs nothing where there is no copy. It is
/// not saved, and so is like that again after a restore.
pub struct Journal<Id>(Option<Vec<Id>>);

impl<Id> Default for Journal<Id> {
    fn default() -> Self {
        Self(None)
    }
}

impl<Id: Ord + From<u32> + Into<u32>> Journal<Id> {
    pub fn note(&mut self, id: Id) {
        if let Some(ids) = &mut self.0 {
            ids.push(id);
        }
    }

    pub fn clear(&mut self) {
        self.0 = Some(Vec::new());
    }

    /// Returns which of `count` things have changed, in order.
    pub fn take(&mut self, count: usize) -> Vec<Id> {
        let Some(mut ids) = self.0.replace(Vec::new()) else {
            return IdRange::new(Id::from(0), Id::from(count as u32)).collect();
        };
        ids.sort();
        ids.dedup();
        ids
    }
}
