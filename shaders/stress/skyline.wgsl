// The exact solve of a coarsest level, by one team: a block LDLᵀ in skyline form, as in `ldlt.rs`.
//
// Nodes are eliminated breadth first (Cuthill and McKee 1969). Then the nodes that a pivot touches are the
// next few in a row. Column k keeps its blocks from the diagonal down, unscaled, and `compliances` gets the
// inverse of each pivot.

// A place in the order of elimination. The array is indexed as the level's nodes are.
struct Pivot {
    node: u32,
    // The first place whose column reaches this one's row.
    first_column: u32,
    first_block: u32,
    // The blocks of its column.
    rows: u32,
    // The place of the node that has this index, or `NONE`.
    place_of_node: u32,
}

@coherent var<storage, read_write> pivots: array<Pivot>;
// Each block is four 3 x 3 matrices: the forces of a translation and of a rotation, and then their torques.
@coherent var<storage, read_write> factor: array<mat3x3f>;

fn block_at(row: u32, column: u32) -> u32 {
    return 4u * (pivots[column].first_block + (row - column));
}

// Orders a level, and returns whether its factor fits. One thread does this.
fn order_level(depth: u32) -> bool {
    let level = nodes_at(depth);
    let room = problems[problem].blocks;
    var farthest = level.x;
    for (var node = level.x; node < level.x + level.y; node++) {
        pivots[node].place_of_node = NONE;
        if length_squared(stress_nodes[node].centre) > length_squared(stress_nodes[farthest].centre) {
            farthest = node;
        }
    }
    var end = level.x;
    var block = room.x;
    var start = farthest;
    for (var place = level.x; place < level.x + level.y; place++) {
        if place == end {
            while pivots[start].place_of_node != NONE { start = level.x + (start + 1u - level.x) % level.y; }
            enqueue(start, place, place);
            end++;
        }
        let node = pivots[place].node;
        for (var i = stress_nodes[node].first_link; i < stress_nodes[node].end_link; i++) {
            let link = node_links[i];
            if link.x == SUPPORT || pivots[link.x].place_of_node != NONE || stiffness_of(link) <= 0.0 { continue; }
            enqueue(link.x, end, place);
            end++;
        }
        pivots[place].first_block = block;
        pivots[place].rows = end - place;
        block += end - place;
        if block > room.x + room.y || end - place > MAX_BAND { return false; }
    }
    return true;
}

fn enqueue(node: u32, place: u32, first_column: u32) {
    pivots[place].node = node;
    pivots[place].first_column = first_column;
    pivots[node].place_of_node = place;
}

// Each thread writes the column of one place.
fn assemble(depth: u32) {
    let own = own_nodes(depth);
    for (var place = own.first; place < own.end; place += own.stride) {
        let node = pivots[place].node;
        let first = block_at(place, place);
        for (var i = 4u; i < 4u * pivots[place].rows; i++) { factor[first + i] = mat3x3f(); }
        let diagonal = diagonal_block(node);
        factor[first] = full(diagonal.translational);
        factor[first + 1u] = diagonal.coupling;
        factor[first + 2u] = transpose(diagonal.coupling);
        factor[first + 3u] = diagonal.rotational;
        for (var i = stress_nodes[node].first_link; i < stress_nodes[node].end_link; i++) {
            let link = node_links[i];
            if link.x == SUPPORT || stiffness_of(link) <= 0.0 || pivots[link.x].place_of_node < place { continue; }
            let block = block_at(pivots[link.x].place_of_node, place);
            let arms = arms_of(link);
            let translational = full(translational_stiffnesses[link.y / 2u]);
            let coupling = translational * swing_at(arms.a);
            factor[block] -= translational;
            factor[block + 1u] -= coupling;
            factor[block + 2u] += swing_at(arms.b) * translational;
            factor[block + 3u] += swing_at(arms.b) * coupling - full(rotational_stiffnesses[link.y / 2u]);
        }
    }
}

// A pivot takes a 3 x 3 matrix from each pair of the half rows below it, and each thread has one such pair.
fn factorise(depth: u32) {
    let level = nodes_at(depth);
    for (var place = level.x; place < level.x + level.y; place++) {
        end_stage();
        let first = block_at(place, place);
        let halves = 2u * (pivots[place].rows - 1u);
        if lane > 0u && lane >= halves * halves { continue; }
        let inverted =
            compliance_of(DiagonalBlock(symmetric_part(factor[first]), factor[first + 1u], factor[first + 3u]));
        if lane == 0u { compliances[pivots[place].node] = inverted; }
        for (var pair = lane; pair < halves * halves; pair += TEAM_SIZE) {
            let half_rows = vec2u(pair / halves, pair % halves);
            let places = place + 1u + half_rows / 2u;
            if places.x < places.y { continue; }
            let at = first + 4u + 2u * half_rows;
            let row = factor[at.x];
            let column = factor[at.y];
            let row_turn = row * inverted.translation_per_rotation + factor[at.x + 1u];
            let column_turn = column * inverted.translation_per_rotation + factor[at.y + 1u];
            factor[block_at(places.x, places.y) + 2u * (half_rows.x % 2u) + half_rows.y % 2u] -=
                row * full(inverted.translational) * transpose(column)
                + row_turn * full(inverted.rotational) * transpose(column_turn);
        }
    }
}

// Sets the level's corrections from its residuals. Until the end, `corrections` holds the loads that are left.
fn solve_exactly(depth: u32) {
    let level = nodes_at(depth);
    let own = own_nodes(depth);
    for (var node = own.first; node < own.end; node += own.stride) { corrections[node] = residuals[node]; }
    for (var place = level.x; place < level.x + level.y; place++) {
        end_stage();
        if lane + 1u >= pivots[place].rows { continue; }
        let row = place + 1u + lane;
        let block = block_at(row, place);
        let moved = give_under(pivots[place].node, corrections[pivots[place].node]);
        subtract_load(pivots[row].node, SpatialVector(
            factor[block] * moved.linear + factor[block + 1u] * moved.angular,
            factor[block + 2u] * moved.linear + factor[block + 3u] * moved.angular,
        ));
    }
    for (var left = level.y; left > 0u; left--) {
        end_stage();
        let place = level.x + left - 1u;
        let column = pivots[place].first_column + lane;
        for (var k = column; k < place; k += TEAM_SIZE) {
            let block = block_at(place, k);
            let moved = give_under(pivots[place].node, corrections[pivots[place].node]);
            subtract_load(pivots[k].node, SpatialVector(
                moved.linear * factor[block] + moved.angular * factor[block + 2u],
                moved.linear * factor[block + 1u] + moved.angular * factor[block + 3u],
            ));
        }
    }
    end_stage();
    for (var node = own.first; node < own.end; node += own.stride) {
        corrections[node] = give_under(node, corrections[node]);
    }
}

// One column has a thread for each block.
const MAX_BAND = TEAM_SIZE;

fn subtract_load(node: u32, load: SpatialVector) {
    corrections[node] = add_scaled(corrections[node], load, -1.0);
}
