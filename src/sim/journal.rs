//! A list of what has changed since a copy was last brought up to date.

/// It notes nothing until it is first taken, so it costs nothing where there is no copy. It is not saved.
pub struct Journal<Id>(Option<Vec<Id>>);

impl<Id> Default for Journal<Id> {
    fn default() -> Self {
        Self(None)
    }
}

impl<Id: Ord> Journal<Id> {
    pub fn note(&mut self, id: Id) {
        if let Some(ids) = &mut self.0 {
            ids.push(id);
        }
    }

    /// Returns what has changed, in order.
    pub fn take(&mut self) -> Vec<Id> {
        let mut ids = self.0.replace(Vec::new()).unwrap_or_default();
        ids.sort();
        ids.dedup();
        ids
    }
}
