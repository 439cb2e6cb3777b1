//! Lists that waste little room.

/// Makes room for `count` items. A `Vec` would double, and in a large heap that is half of all memory.
pub fn make_room<T>(list: &mut Vec<T>, count: usize) {
    if count > list.capacity() {
        list.reserve_exact(count + count / 12 + 4 - list.len());
    }
}

/// Appends an item, growing the list as `make_room` does.
#[inline(always)]
pub fn push<T>(list: &mut Vec<T>, item: T) -> &mut T {
    make_room(list, list.len() + 1);
    list.push_mut(item)
}
