//! How `.usdc` compresses bytes and integers.

use std::collections::HashMap;

/// The most that one LZ4 block takes.
const BLOCK: usize = 0x7e00_0000;

/// Its own length, and then LZ4 blocks behind their count. A count of 0 stands for one block.
pub fn pack_bytes(bytes: &[u8]) -> Vec<u8> {
    let mut packed = vec![0; 9];
    if bytes.len() <= BLOCK {
        packed.extend(lz4_flex::block::compress(bytes));
    } else {
        for block in bytes.chunks(BLOCK).map(lz4_flex::block::compress) {
            packed[8] += 1;
            packed.extend((block.len() as u32).to_le_bytes().into_iter().chain(block));
        }
    }
    let length = packed.len() as u64 - 8;
    packed[..8].copy_from_slice(&length.to_le_bytes());
    packed
}

/// Each is a step from the one before. The commonest step comes first, then two bits for each that
/// say whether it is that or takes 1, 2 or 4 bytes, and then those bytes.
pub fn pack_integers(integers: impl Iterator<Item = i32> + Clone) -> Vec<u8> {
    let steps = integers.scan(0, |last: &mut i32, integer| {
        Some(integer.wrapping_sub(std::mem::replace(last, integer)))
    });
    let mut counts: HashMap<i32, u32> = HashMap::new();
    // Any step will do, so a sample decides.
    steps
        .clone()
        .take(4096)
        .for_each(|step| *counts.entry(step).or_default() += 1);
    let common = counts
        .into_iter()
        .max_by_key(|&(step, count)| (count, step))
        .map_or(0, |entry| entry.0);
    let (mut codes, mut bytes) = (common.to_le_bytes().to_vec(), Vec::new());
    for (index, step) in steps.enumerate() {
        let code = match step {
            _ if step == common => 0,
            -0x80..0x80 => 1,
            -0x8000..0x8000 => 2,
            _ => 3,
        };
        codes.resize(5 + index / 4, 0);
        codes[4 + index / 4] |= (code as u8) << (index % 4 * 2);
        bytes.extend(&step.to_le_bytes()[..[0, 1, 2, 4][code]]);
    }
    codes.append(&mut bytes);
    pack_bytes(&codes)
}
