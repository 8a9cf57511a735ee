//! Finds where a row's strings end, 64 bytes at a time, and checks all that is inside them.
//!
//! Most of a row is text, and a byte-wise parser stalls at each of its escapes. The bit tricks are
//! from Langdale and Lemire, "Parsing Gigabytes of JSON per Second" (2019).

use wide::u8x16;

const CHUNK: usize = 64;

/// A bit for each byte of a row, set at the quotes that open or close a string.
#[derive(Default)]
pub struct Quotes(Vec<u64>);

/// What carries over from one chunk to the next.
#[derive(Default)]
struct Carry {
    /// 1 if the next chunk starts with an escaped byte.
    escaped: u64,
    /// All ones inside a string.
    inside: u64,
    /// Where the second half of a surrogate pair must be.
    low_surrogate_at: usize,
}

impl Quotes {
    /// None if a string has a control character, a bad escape or half a surrogate pair.
    pub fn find(&mut self, json: &[u8]) -> Option<()> {
        self.0.clear();
        let mut carry = Carry::default();
        let (chunks, rest) = json.as_chunks::<CHUNK>();
        let mut last = [b' '; CHUNK];
        last[..rest.len()].copy_from_slice(rest);
        for (index, chunk) in chunks.iter().chain([&last]).enumerate() {
            let quote = mask(chunk, |bytes| bytes.simd_eq(u8x16::splat(b'"')));
            let backslash = mask(chunk, |bytes| bytes.simd_eq(u8x16::splat(b'\\')));
            let letter_n = mask(chunk, |bytes| bytes.simd_eq(u8x16::splat(b'n')));
            let control = mask(chunk, |bytes| bytes.min(u8x16::splat(0x1f)).simd_eq(bytes));

            let escaped = carry.escaped_bytes(backslash);
            let quotes = quote & !escaped;
            if control & carry.bytes_inside(quotes) != 0 {
                return None;
            }
            let mut rarer_escapes = escaped & !(quote | backslash | letter_n);
            while rarer_escapes != 0 {
                let at = index * CHUNK + rarer_escapes.trailing_zeros() as usize;
                carry.check_escape(json, at)?;
                rarer_escapes &= rarer_escapes - 1;
            }
            self.0.push(quotes);
        }
        Some(())
    }

    /// The first quote at or after `from`.
    #[inline]
    pub fn next(&self, from: usize) -> Option<usize> {
        let mut index = from / CHUNK;
        let mut bits = self.0.get(index)? & (u64::MAX << (from % CHUNK));
        while bits == 0 {
            index += 1;
            bits = *self.0.get(index)?;
        }
        Some(index * CHUNK + bits.trailing_zeros() as usize)
    }
}

/// JSON inside a string has one every few bytes, too close together for a search for each.
pub fn backslashes(text: &[u8]) -> impl Iterator<Item = usize> {
    let (chunks, rest) = text.as_chunks::<CHUNK>();
    let in_chunks = chunks
        .iter()
        .map(|chunk| mask(chunk, |bytes| bytes.simd_eq(u8x16::splat(b'\\'))));
    let in_rest = rest
        .iter()
        .rev()
        .fold(0, |bits, byte| bits << 1 | u64::from(*byte == b'\\'));
    in_chunks
        .chain([in_rest])
        .enumerate()
        .flat_map(|(index, mut bits)| {
            std::iter::from_fn(move || {
                let at = (bits != 0).then(|| index * CHUNK + bits.trailing_zeros() as usize);
                bits &= bits.wrapping_sub(1);
                at
            })
        })
}

/// A bit for each byte that passes `test`.
#[inline(always)]
fn mask(chunk: &[u8; CHUNK], test: impl Fn(u8x16) -> u8x16) -> u64 {
    let mut bits = 0;
    for (index, bytes) in chunk.as_chunks::<16>().0.iter().enumerate() {
        bits |= u64::from(test(u8x16::from(*bytes)).to_bitmask()) << (16 * index);
    }
    bits
}

impl Carry {
    /// Every second byte of a run of backslashes is escaped, as is the byte after an odd run. Adding
    /// a run's first bit carries through the run, which tells whether it starts on an odd place.
    fn escaped_bytes(&mut self, backslash: u64) -> u64 {
        const EVEN: u64 = 0x5555_5555_5555_5555;
        let backslash = backslash & !self.escaped;
        let after_backslash = (backslash << 1) | self.escaped;
        let odd_starts = backslash & !EVEN & !after_backslash;
        let (even_runs, overflowed) = odd_starts.overflowing_add(backslash);
        self.escaped = u64::from(overflowed);
        (EVEN ^ (even_runs << 1)) & after_backslash
    }

    /// A byte is inside a string when an odd number of quotes comes before it.
    fn bytes_inside(&mut self, quotes: u64) -> u64 {
        let parity = [1, 2, 4, 8, 16, 32]
            .iter()
            .fold(quotes, |bits, step| bits ^ (bits << step));
        let inside = parity ^ self.inside;
        self.inside = (inside.cast_signed() >> 63).cast_unsigned();
        inside
    }

    /// `at` is the byte after the backslash.
    fn check_escape(&mut self, json: &[u8], at: usize) -> Option<()> {
        let is_sound = match json.get(at)? {
            b't' | b'r' | b'b' | b'f' | b'/' => true,
            b'u' => match code_unit(json, at - 1)? {
                0xD800..=0xDBFF => {
                    self.low_surrogate_at = at + 6;
                    matches!(code_unit(json, at + 5)?, 0xDC00..=0xDFFF)
                }
                0xDC00..=0xDFFF => at == self.low_surrogate_at,
                _ => true,
            },
            _ => false,
        };
        is_sound.then_some(())
    }
}

/// The value of the `\uXXXX` at `start`.
fn code_unit(json: &[u8], start: usize) -> Option<u32> {
    let digits = json.get(start..start + 6)?.strip_prefix(b"\\u")?;
    digits.iter().try_fold(0, |unit, digit| {
        Some(16 * unit + char::from(*digit).to_digit(16)?)
    })
}
