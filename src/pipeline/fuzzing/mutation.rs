//! Seeded mutations of files.

use crate::base::math::Random;

#[rustfmt::skip]
const NUMBERS: [&str; 16] = [
    "0", "-1", "1", "2", "0.5", "1e-9", "255", "65536", "4294967295", "4294967296", "1e30", "-1e308", "nan", "inf", "99999999999999999999", "",
];

/// Makes one to three mutations: of a number in text, a byte, a word, a line, or the length.
pub fn mutated(sample: &[u8], random: &mut Random) -> Vec<u8> {
    let mut bytes = sample.to_vec();
    for _ in 0..=random.below(3) {
        let (at, length) = (random.below(bytes.len()), bytes.len());
        let run = |within: fn(&u8) -> bool| {
            let start = (at..length)
                .find(|&place| within(&bytes[place]))
                .unwrap_or(length);
            start
                ..(start..length)
                    .find(|&place| !within(&bytes[place]))
                    .unwrap_or(length)
        };
        let other = random.below(length);
        let (range, new) = match random.below(12) {
            0..6 => (
                run(|byte| byte.is_ascii_digit() || *byte == b'.'),
                NUMBERS[random.below(NUMBERS.len())].into(),
            ),
            6 => (at..length.min(at + 1), vec![random.next_u64() as u8]),
            7 => (at..length.min(at + 4), vec![0xff; 4]),
            8 => (run(|byte| *byte != b'\n'), Vec::new()),
            9 => (at..at, bytes[other..length.min(other + 30)].to_vec()),
            10 => (run(u8::is_ascii_alphabetic), "é\u{202e}".into()),
            _ => (at..length, Vec::new()),
        };
        bytes.splice(range, new);
    }
    bytes
}

/// A cache file with one channel changed, cut, grown or left out, and with valid checksums.
pub fn mutated_channel(file: &[u8], random: &mut Random) -> Vec<u8> {
    let number = |at: usize| u64::from_le_bytes(file[at..at + 8].try_into().unwrap()) as usize;
    let mut starts = vec![12];
    while let Some(&start) = starts.last().filter(|&&start| start < file.len()) {
        let sizes = start + 2 + usize::from(file[start]);
        starts.push(sizes + 20 + number(sizes + 8));
    }
    let chosen = random.below(starts.len() - 1);
    let (start, end) = (starts[chosen], starts[chosen + 1]);
    let sizes = start + 2 + usize::from(file[start]);
    let (mut channel, width) = (file[start..sizes].to_vec(), usize::from(file[sizes - 1]));
    let mut planes = zstd::decode_all(&file[sizes + 16..end - 4]).unwrap();
    let at = random.below(planes.len());
    match random.below(8) {
        _ if planes.starts_with(b"{") => planes = mutated(&planes, random),
        0 => channel[1] ^= 1,
        1 => planes.truncate(at),
        2 => planes.extend_from_within(..width),
        3 => planes.fill([0, 0x7f, 0xff][random.below(3)]),
        _ => planes[at] = [0, 1, 0x7f, 0xff, random.next_u64() as u8][random.below(5)],
    }
    let stored = zstd::encode_all(&planes[..], 1).unwrap();
    channel.extend(
        [planes.len() / width, stored.len()]
            .into_iter()
            .flat_map(|size| (size as u64).to_le_bytes())
            .chain(stored),
    );
    [
        &file[..start],
        &channel,
        &crc32fast::hash(&channel).to_le_bytes(),
        &file[end..],
    ]
    .concat()
}
