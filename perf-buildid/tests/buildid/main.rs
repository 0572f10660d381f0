//! The crate through its public interface, on the smallest files that have ids.

mod archive;
mod cache;
mod ids;
mod kcore;

/// A big-endian, 32-bit file with no sections, one segment of two notes, and then `tail`.
fn elf(id: &[u8], tail: &[u8]) -> Vec<u8> {
    let words = |words: &[u32]| words.iter().flat_map(|word| word.to_be_bytes()).collect();
    let len = id.len() as u32;
    let header = words(&[0x2_0014, 1, 0, 52, 0, 0, 52 << 16 | 32, 1 << 16, 0]);
    let segment = words(&[4, 84, 0, 0, 36 + len, 36 + len, 4, 4]);
    let [owner, other] = [b"GNU\0", b"Xen\0"].map(|name| u32::from_be_bytes(*name));
    let notes = words(&[4, 4, 3, other, 0x1111_1111, 4, len, 3, owner]);
    let ident = b"\x7fELF\x01\x02\x01\0\0\0\0\0\0\0\0\0".to_vec();
    [ident, header, segment, notes, id.into(), tail.into()].concat()
}

/// A 32-bit PE file whose one section has a CodeView record, with a GUID of the bytes 1 to 16.
fn pe() -> Vec<u8> {
    let mut image = vec![0; 0x240];
    let mut put = |offset: usize, words: &[u32]| {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        image[offset..][..bytes.len()].copy_from_slice(&bytes);
    };
    let text = |text: &[u8; 4]| u32::from_le_bytes(*text);
    put(0, &[text(b"MZ\0\0")]);
    put(
        0x3c,
        &[0x40, text(b"PE\0\0"), 0x1_014c, 0, 0, 0, 224, 0x10b],
    );
    put(0xb4, &[16]); // the number of data directories
    put(0xe8, &[0x1000, 28]); // the debug directory
    put(0x138, &[text(b".rda"), 0, 0x40, 0x1000, 0x40, 0x200]);
    put(0x20c, &[2, 25, 0x101c, 0x21c, text(b"RSDS")]);
    put(0x220, &[0x0403_0201, 0x0807_0605, 0x0c0b_0a09, 0x100f_0e0d]);
    image
}
