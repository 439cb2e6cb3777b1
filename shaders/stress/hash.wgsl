// Hash tables with linear probing, in a problem's part of `hash_slots`. A table is its start and its length.

struct HashSlot {
    // One more than the key, or zero.
    key: atomic<u32>,
    value: atomic<u32>,
}

var<storage, read_write> hash_slots: array<HashSlot>;

fn clear_slot(slot: u32) {
    atomicStore(&hash_slots[slot].key, 0u);
    atomicStore(&hash_slots[slot].value, 0u);
}

// Finds a key's slot, and takes a free one if the key is new and `inserts` is set. Otherwise it gives `NONE`.
fn slot_of(table: vec2u, key: u32, inserts: bool) -> u32 {
    let start = scrambled(key) % table.y;
    for (var probes = 0u; probes < table.y;) {
        let slot = table.x + (start + probes) % table.y;
        let found = atomicLoad(&hash_slots[slot].key);
        if found == key + 1u { return slot; }
        if found != 0u {
            probes++;
        } else if inserts {
            // Whoever wins, the slot is read again.
            atomicCompareExchangeWeak(&hash_slots[slot].key, 0u, key + 1u);
        } else {
            break;
        }
    }
    return NONE;
}
