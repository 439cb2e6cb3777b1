//! Union-find.

pub struct DisjointSets(Vec<u32>);

impl DisjointSets {
    pub fn new(count: usize) -> Self {
        Self((0..count as u32).collect())
    }

    /// The lowest member of the item's set.
    pub fn root(&mut self, mut item: u32) -> u32 {
        while self.0[item as usize] != item {
            self.0[item as usize] = self.0[self.0[item as usize] as usize];
            item = self.0[item as usize];
        }
        item
    }

    pub fn join(&mut self, a: u32, b: u32) {
        let (a, b) = (self.root(a), self.root(b));
        self.0[a.max(b) as usize] = a.min(b);
    }

    /// Each item's set, counted from 0 in order of first appearance, and how many there are.
    pub fn into_labels(mut self) -> (Vec<u32>, usize) {
        let mut count = 0;
        for item in 0..self.0.len() {
            // A parent comes before its child, so it has its label already.
            let parent = self.0[item] as usize;
            self.0[item] = if parent == item {
                count
            } else {
                self.0[parent]
            };
            count += u32::from(parent == item);
        }
        (self.0, count as usize)
    }
}
