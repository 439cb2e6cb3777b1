// The BVH is implicit, with no pointers: node `i` of a level covers nodes `4i` to `4i + 3` of the
// level below. Level 0 is the leaves.

fn level_start(level: u32) -> u32 {
    let room = 2u * counts.ground_hull;
    return room - (room >> level) + 2u * level;
}
