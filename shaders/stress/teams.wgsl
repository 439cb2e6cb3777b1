// How a thread finds its problem and its share of the work, and how teams add up their results.

var<uniform> stress_plan: StressPlan;

// The slots of a team's partial results. A stage never reads the slot that it writes.
const PRODUCTS = 0u;
const EXTREMES = 1u;
const TOTALS = 2u;
const RESULT_SLOTS = 7u;

@coherent var<storage, read_write> partial_results: array<array<vec4f, RESULT_SLOTS>>;

var<private> problem: u32;
var<private> team: u32;
var<private> lane: u32;
// The first of the teams that share the present stage, and their number.
var<private> crew: vec2u;

const ROWS = 8u;

var<workgroup> terms: array<vec4f, TEAM_SIZE>;
var<workgroup> rows: array<vec4f, ROWS>;

// Returns whether the workgroup has anything to do. `args.z` says what there is a workgroup for.
fn join(id: vec3u) -> bool {
    let number = thread(id) / TEAM_SIZE;
    lane = thread(id) % TEAM_SIZE;
    if args.z == OVER_TEAMS {
        if number >= stress_plan.teams { return false; }
        team = load_inputs.max_problems + number;
        problem = teams[team].problem;
        crew = problems[problem].teams;
        return true;
    }
    if number >= select(stress_plan.small, stress_plan.large, args.z == OVER_TAILS) { return false; }
    problem = select(number, large_problem(number), args.z == OVER_TAILS);
    team = problems[problem].teams.x;
    crew = vec2u(team, 1u);
    return problems[problem].is_open != 0u;
}

fn rank() -> u32 {
    return (team - crew.x) * TEAM_SIZE + lane;
}

// A thread takes the nodes from `own.first` below `own.end`, in steps of `own.stride`.
struct Share {
    first: u32,
    end: u32,
    stride: u32,
}

// The teams that get any are spread over the crew, as a software driver gives each of its threads a row of teams.
fn share_of(range: vec2u) -> Share {
    let every = max(crew.y * TEAM_SIZE / (range.y + TEAM_SIZE), 1u);
    let number = team - crew.x;
    let first = select(range.y, number / every * TEAM_SIZE + lane, number % every == 0u);
    return Share(range.x + first, range.x + range.y, (crew.y + every - 1u) / every * TEAM_SIZE);
}

fn nodes_at(depth: u32) -> vec2u {
    return vec2u(problems[problem].levels[depth].first_node, problems[problem].levels[depth].nodes);
}

fn own_nodes(depth: u32) -> Share {
    return share_of(nodes_at(depth));
}

fn end_stage() {
    storageBarrier();
}

// Extremes are maxima, and never negative. All else is sums.
fn combined(slot: u32, a: vec4f, b: vec4f) -> vec4f {
    return select(a + b, max(a, b), slot == EXTREMES);
}

// Combines a term of each lane in a fixed order, first in rows. Every lane must call this.
fn team_result(slot: u32, term: vec4f) -> vec4f {
    terms[lane] = term;
    workgroupBarrier();
    if lane < ROWS {
        var row = vec4f(0.0);
        for (var i = lane; i < TEAM_SIZE; i += ROWS) { row = combined(slot, row, terms[i]); }
        rows[lane] = row;
    }
    workgroupBarrier();
    var result = vec4f(0.0);
    for (var i = 0u; i < ROWS; i++) { result = combined(slot, result, rows[i]); }
    return result;
}

// The sum of the terms of the lanes before this one. Every lane must call this.
fn sum_before(term: f32) -> f32 {
    terms[lane].x = term;
    workgroupBarrier();
    var sum = 0.0;
    for (var i = 0u; i < lane; i++) { sum += terms[i].x; }
    workgroupBarrier();
    return sum;
}

// Leaves the team's result for a later stage.
fn publish(slot: u32, term: vec4f) {
    let result = team_result(slot, term);
    if lane == 0u { partial_results[team][slot] = result; }
}

// Combines what the crew's first `count` teams have published.
fn gather_from(slot: u32, count: u32) -> vec4f {
    if count == 1u { return partial_results[crew.x][slot]; }
    var term = vec4f(0.0);
    for (var i = lane; i < count; i += TEAM_SIZE) { term = combined(slot, term, partial_results[crew.x + i][slot]); }
    return team_result(slot, term);
}

fn gather(slot: u32) -> vec4f {
    return gather_from(slot, crew.y);
}
