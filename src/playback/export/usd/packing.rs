//! How `.usdc` compresses bytes and integers.

use std::collections::HashMap;

/// The most bytes that one LZ4 block takes.
const MAX_BLOCK_BYTES: usize = 0x7e00_0000;

/// Compresses bytes as `TfFastCompression` does, after their compressed length: a count of LZ4
/// blocks, and then the blocks. A count of 0 stands for one block.
pub fn pack_bytes(bytes: &[u8]) -> Vec<u8> {
    let mut packed = vec![0; 9];
    if bytes.len() <= MAX_BLOCK_BYTES {
        packed.extend(lz4_flex::block::compress(bytes));
    } else {
        for block in bytes.chunks(MAX_BLOCK_BYTES).map(lz4_flex::block::compress) {
            packed[8] += 1;
            packed.extend((block.len() as u32).to_le_bytes().into_iter().chain(block));
        }
    }
    let length = packed.len() as u64 - 8;
    packed[..8].copy_from_slice(&length.to_le_bytes());
    packed
}

/// Delta-codes integers as `Usd_IntegerCompression` does. The commonest delta comes first, then two
/// bits per integer that say whether its delta is that one or takes 1, 2 or 4 bytes, and then those
/// bytes.
pub fn pack_integers(integers: impl Iterator<Item = i32> + Clone) -> Vec<u8> {
    let deltas = integers.scan(0, |last: &mut i32, integer| {
        Some(integer.wrapping_sub(std::mem::replace(last, integer)))
    });
    let mut counts: HashMap<i32, u32> = HashMap::new();
    // Any delta would be correct, so a sample decides.
    deltas
        .clone()
        .take(4096)
        .for_each(|delta| *counts.entry(delta).or_default() += 1);
    let common = counts
        .into_iter()
        .max_by_key(|&(delta, count)| (count, delta))
        .map_or(0, |entry| entry.0);
    let (mut codes, mut bytes) = (common.to_le_bytes().to_vec(), Vec::new());
    for (index, delta) in deltas.enumerate() {
        let code = match delta {
            _ if delta == common => 0,
            -0x80..0x80 => 1,
            -0x8000..0x8000 => 2,
            _ => 3,
        };
        codes.resize(5 + index / 4, 0);
        codes[4 + index / 4] |= (code as u8) << (index % 4 * 2);
        bytes.extend(&delta.to_le_bytes()[..[0, 1, 2, 4][code]]);
    }
    codes.append(&mut bytes);
    pack_bytes(&codes)
}
