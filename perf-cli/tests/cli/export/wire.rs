//! Reading Protocol Buffers, without a schema.

#[derive(Clone, Copy)]
pub struct Message<'a>(pub &'a [u8]);

fn varint(bytes: &mut &[u8]) -> u64 {
    let size = bytes.iter().position(|byte| *byte < 0x80).unwrap() + 1;
    let digits = bytes.split_off(..size).unwrap().iter().rev();
    digits.fold(0, |sum, byte| sum << 7 | u64::from(byte & 0x7f))
}

impl<'a> Message<'a> {
    /// The contents of each field with this number.
    pub fn all(self, field: u64) -> Vec<Self> {
        let (mut rest, mut found) = (self.0, Vec::new());
        while !rest.is_empty() {
            let (key, start) = (varint(&mut rest), rest);
            let value = varint(&mut rest);
            let contents = match key & 7 {
                0 => &start[..start.len() - rest.len()],
                2 => rest.split_off(..value as usize).unwrap(),
                other => panic!("wire type {other}"),
            };
            found.extend((key >> 3 == field).then_some(Self(contents)));
        }
        found
    }

    /// The same, through a field at each level.
    pub fn at(self, route: &[u64]) -> Vec<Self> {
        let step =
            |parts: Vec<Self>, field: &u64| parts.iter().flat_map(|it| it.all(*field)).collect();
        route.iter().fold(vec![self], step)
    }

    /// Those of a field, whether or not they are packed.
    pub fn numbers(self, field: u64) -> Vec<u64> {
        let mut numbers = Vec::new();
        for Message(mut bytes) in self.all(field) {
            while !bytes.is_empty() {
                numbers.push(varint(&mut bytes));
            }
        }
        numbers
    }

    pub fn number(self, field: u64) -> u64 {
        self.numbers(field).pop().unwrap_or(0)
    }

    /// The one among `parts` whose first field is `id`.
    pub fn find(parts: &[Self], id: u64) -> Self {
        *parts.iter().find(|part| part.number(1) == id).unwrap()
    }

    pub fn text(self) -> &'a str {
        str::from_utf8(self.0).unwrap()
    }
}
