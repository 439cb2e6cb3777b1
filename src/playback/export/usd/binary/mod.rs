//! The `.usdc` (crate) format, in its version 0.8.0, which every USD release since 2019 reads.
//!
//! Values are written as they come. Tables at the end say what they belong to: a spec is a path
//! with a set of fields, and a field is a name with a value rep.

mod sections;

use std::{
    collections::HashMap,
    hash::{BuildHasher, Hash, RandomState},
    io::{self, Seek, SeekFrom, Write},
};

use super::{
    packing::pack_integers,
    value::{Attribute, Content, Layer, Metadata, NumberType, Samples, StringType, Value},
};

/// The flags of a value rep (USD's `ValueRep`). Its low 48 bits are an offset in the file, or an
/// inlined value.
const ARRAY: u64 = 1 << 63;
const INLINED: u64 = 1 << 62;
const COMPRESSED: u64 = 1 << 61;

/// The type codes that `NumberType` and `StringType` lack.
const BOOL: u64 = 1;
const DICTIONARY: u64 = 31;
const TOKEN_LIST_OP: u64 = 32;
const PATH_LIST_OP: u64 = 34;
const TOKEN_VECTOR: u64 = 41;
const SPECIFIER: u64 = 42;
const VARIABILITY: u64 = 44;
const TIME_SAMPLES: u64 = 46;
const DOUBLE_VECTOR: u64 = 48;

/// Spec types (`SdfSpecType`).
const ATTRIBUTE: i32 = 1;
const PRIM: i32 = 6;
const ROOT: i32 = 7;
const RELATIONSHIP: i32 = 8;

/// The flags in the first byte of a list op (`SdfListOp`).
const EXPLICIT: u8 = 0b11;
const PREPENDED: u8 = 1 << 5;

const HEADER_BYTES: usize = 88;
/// Shorter arrays of integers are never compressed.
const MIN_COMPRESSED: usize = 16;

type Field = (u32, u64);

/// Numbers distinct items in the order in which they first come.
struct Interner<T> {
    list: Vec<T>,
    numbers: HashMap<T, u32>,
}

struct OpenPrim {
    path: u32,
    fields: Vec<Field>,
    properties: Vec<u32>,
    children: Vec<u32>,
}

pub struct BinaryLayer<W> {
    out: W,
    written: u64,
    tokens: Interner<String>,
    /// The token of each string.
    strings: Interner<u32>,
    /// Each path's parent and token. The token is negated for a property, and the root is path 0.
    paths: Interner<(u32, i32)>,
    fields: Interner<Field>,
    /// Runs of fields that each end in -1, and where each run starts.
    field_sets: (Vec<i32>, HashMap<Vec<i32>, i32>),
    specs: Vec<[i32; 3]>,
    stack: Vec<OpenPrim>,
    /// The value reps of the arrays so far, by hash, so that what does not change is written once.
    arrays: (HashMap<u64, u64>, RandomState),
}

impl<T: Clone + Eq + Hash> Interner<T> {
    fn starting_with(items: impl IntoIterator<Item = T>) -> Self {
        let list = Vec::from_iter(items);
        Self {
            numbers: list.iter().cloned().zip(0..).collect(),
            list,
        }
    }

    fn intern(&mut self, item: T) -> u32 {
        *self.numbers.entry(item).or_insert_with_key(|item| {
            self.list.push(item.clone());
            self.list.len() as u32 - 1
        })
    }
}

fn inlined(kind: u64, bits: u32) -> u64 {
    INLINED | kind << 48 | u64::from(bits)
}

fn counted(count: usize, bytes: &[u8]) -> Vec<u8> {
    [&(count as u64).to_le_bytes(), bytes].concat()
}

impl<W: Write + Seek> BinaryLayer<W> {
    pub fn new(mut out: W, metadata: Metadata) -> io::Result<Self> {
        out.write_all(&[0; HEADER_BYTES])?;
        let mut layer = Self {
            out,
            written: HEADER_BYTES as u64,
            // Token 0 is reserved, since it could not be negated.
            tokens: Interner::starting_with([String::new()]),
            strings: Interner::starting_with([]),
            paths: Interner::starting_with([(u32::MAX, 0)]),
            fields: Interner::starting_with([]),
            field_sets: Default::default(),
            specs: Vec::new(),
            stack: Vec::new(),
            arrays: Default::default(),
        };
        layer.push(0, Vec::new(), metadata).map(|()| layer)
    }

    /// Writes the bytes, and returns a value rep for them.
    fn put(&mut self, kind: u64, parts: &[&[u8]]) -> io::Result<u64> {
        let rep = kind << 48 | self.written;
        for part in parts {
            self.out.write_all(part)?;
            self.written += part.len() as u64;
        }
        Ok(rep)
    }

    fn token(&mut self, text: &str) -> u32 {
        self.tokens.intern(text.replace('\0', ""))
    }

    fn string(&mut self, text: &str) -> u32 {
        let token = self.token(text);
        self.strings.intern(token)
    }

    fn field(&mut self, name: &str, value: &Value) -> io::Result<Field> {
        Ok((self.token(name), self.value(value)?))
    }

    fn value(&mut self, value: &Value) -> io::Result<u64> {
        match value {
            Value::Bool(flag) => Ok(inlined(BOOL, (*flag).into())),
            Value::Number(kind, bytes) if bytes.len() == 4 => {
                Ok(inlined(*kind as u64, bytemuck::pod_read_unaligned(bytes)))
            }
            Value::Number(kind, bytes) => self.put(*kind as u64, &[bytes]),
            Value::Array(kind, bytes) => {
                self.array(*kind as u64, kind.layout().iter().product(), bytes)
            }
            Value::String(StringType::String, text) => {
                Ok(inlined(StringType::String as u64, self.string(text)))
            }
            Value::String(string_type, word) => Ok(inlined(*string_type as u64, self.token(word))),
            Value::Strings(string_type, words) => {
                let numbers = Vec::from_iter(words.iter().map(|word| {
                    if *string_type == StringType::Token {
                        self.token(word)
                    } else {
                        self.string(word)
                    }
                }));
                self.array(*string_type as u64, 4, bytemuck::cast_slice(&numbers))
            }
            Value::Prepended(token) => {
                let token = self.token(token);
                self.put(
                    TOKEN_LIST_OP,
                    &[&[PREPENDED], &counted(1, &token.to_le_bytes())],
                )
            }
            Value::Dictionary(entries) => {
                let mut bytes = Vec::new();
                for (_, name, value) in entries {
                    bytes.extend(self.string(name).to_le_bytes());
                    // The first number is the offset to the value rep.
                    bytes.extend(bytemuck::bytes_of(&[8, self.value(value)?]));
                }
                self.put(DICTIONARY, &[&counted(entries.len(), &bytes)])
            }
        }
    }

    fn array(&mut self, kind: u64, width: usize, bytes: &[u8]) -> io::Result<u64> {
        let (count, hash) = (bytes.len() / width, self.arrays.1.hash_one((kind, bytes)));
        let length = (count as u64).to_le_bytes();
        let rep = match self.arrays.0.get(&hash) {
            Some(&known) => known,
            None if count == 0 => kind << 48,
            None if kind == NumberType::Int as u64 && count >= MIN_COMPRESSED => {
                let integers = bytes
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&integer| i32::from_le_bytes(integer));
                COMPRESSED | self.put(kind, &[&length, &pack_integers(integers)])?
            }
            None => {
                // Readers map the file, and use aligned arrays where they lie.
                self.put(
                    0,
                    &[&[0; 7][..(self.written.next_multiple_of(8) - self.written) as usize]],
                )?;
                self.put(kind, &[&length, bytes])?
            }
        };
        self.arrays.0.insert(hash, rep);
        Ok(ARRAY | rep)
    }

    fn samples(&mut self, samples: Samples) -> io::Result<u64> {
        let (mut times, mut reps) = (Vec::new(), Vec::new());
        for sample in samples {
            let (time, value) = sample?;
            times.push(time);
            reps.push(self.value(&value)?);
        }
        let (bytes, count) = (bytemuck::cast_slice(&times), times.len());
        let hash = self.arrays.1.hash_one((DOUBLE_VECTOR, bytes));
        let times = self
            .arrays
            .0
            .get(&hash)
            .copied()
            .map_or_else(|| self.put(DOUBLE_VECTOR, &[&counted(count, bytes)]), Ok)?;
        self.arrays.0.insert(hash, times);
        self.put(
            TIME_SAMPLES,
            &[
                bytemuck::bytes_of(&[8, times, 8, count as u64]),
                bytemuck::cast_slice(&reps),
            ],
        )
    }

    /// A field that holds a list of tokens.
    fn names(&mut self, name: &str, tokens: &[u32]) -> io::Result<Field> {
        let bytes = counted(tokens.len(), bytemuck::cast_slice(tokens));
        Ok((self.token(name), self.put(TOKEN_VECTOR, &[&bytes])?))
    }

    /// A field that holds one path.
    fn path_field(&mut self, name: &str, path: &str) -> io::Result<Field> {
        let (prims, property) = path
            .split_once('.')
            .map_or((path, None), |(prims, property)| (prims, Some(property)));
        let steps = prims
            .split('/')
            .skip(1)
            .map(|prim| (prim, 1))
            .chain(property.map(|property| (property, -1)));
        let number = steps.fold(0, |parent, (name, sign)| {
            let token = self.token(name) as i32;
            self.paths.intern((parent, sign * token))
        });
        Ok((
            self.token(name),
            self.put(
                PATH_LIST_OP,
                &[&[EXPLICIT], &counted(1, &number.to_le_bytes())],
            )?,
        ))
    }

    fn push(&mut self, path: u32, mut fields: Vec<Field>, metadata: Metadata) -> io::Result<()> {
        for (name, value) in &metadata {
            fields.push(self.field(name, value)?);
        }
        self.stack.push(OpenPrim {
            path,
            fields,
            properties: Vec::new(),
            children: Vec::new(),
        });
        Ok(())
    }

    /// Lists a child or a property in the open prim, and returns its path.
    fn enter(&mut self, name: &str, is_property: bool) -> u32 {
        let token = self.token(name);
        let prim = self.stack.last_mut().expect("the root stays open");
        if is_property {
            &mut prim.properties
        } else {
            &mut prim.children
        }
        .push(token);
        self.paths.intern((
            prim.path,
            if is_property {
                -(token as i32)
            } else {
                token as i32
            },
        ))
    }

    fn add_spec(&mut self, path: u32, fields: Vec<Field>, kind: i32) {
        let set = Vec::from_iter(
            fields
                .into_iter()
                .map(|field| self.fields.intern(field) as i32)
                .chain([-1]),
        );
        let (runs, starts) = &mut self.field_sets;
        let start = *starts.entry(set).or_insert_with_key(|set| {
            runs.extend(set);
            (runs.len() - set.len()) as i32
        });
        self.specs.push([path as i32, start, kind]);
    }
}

impl<W: Write + Seek> Layer for BinaryLayer<W> {
    fn open(&mut self, name: &str, type_name: Option<&str>, metadata: Metadata) -> io::Result<()> {
        let mut fields = vec![(
            self.token("specifier"),
            inlined(SPECIFIER, type_name.is_none().into()),
        )];
        fields.extend(
            type_name
                .map(|kind| self.field("typeName", &Value::token(kind)))
                .transpose()?,
        );
        let path = self.enter(name, false);
        self.push(path, fields, metadata)
    }

    fn attribute(&mut self, attribute: Attribute) -> io::Result<()> {
        let mut fields = vec![
            self.field("typeName", &Value::token(attribute.type_name))?,
            self.field("custom", &Value::Bool(attribute.is_custom))?,
            (
                self.token("variability"),
                inlined(VARIABILITY, attribute.is_uniform.into()),
            ),
        ];
        fields.extend(
            attribute
                .interpolation
                .map(|rule| self.field("interpolation", &Value::token(rule)))
                .transpose()?,
        );
        match attribute.content {
            Content::Declared => {}
            Content::Default(value) => fields.push(self.field("default", &value)?),
            Content::TimeSamples(samples) => {
                fields.push((self.token("timeSamples"), self.samples(samples)?))
            }
            Content::Connected(path) => fields.push(self.path_field("connectionPaths", &path)?),
        }
        let path = self.enter(&attribute.name, true);
        self.add_spec(path, fields, ATTRIBUTE);
        Ok(())
    }

    fn relationship(&mut self, name: &str, target: &str) -> io::Result<()> {
        let fields = vec![
            (self.token("variability"), inlined(VARIABILITY, 1)),
            self.path_field("targetPaths", target)?,
        ];
        let path = self.enter(name, true);
        self.add_spec(path, fields, RELATIONSHIP);
        Ok(())
    }

    fn set_property_order(&mut self, names: Vec<String>) -> io::Result<()> {
        let tokens = Vec::from_iter(names.iter().map(|name| self.token(name)));
        let field = self.names("propertyOrder", &tokens)?;
        self.stack
            .last_mut()
            .expect("the root stays open")
            .fields
            .push(field);
        Ok(())
    }

    fn close(&mut self) -> io::Result<()> {
        let OpenPrim {
            path,
            mut fields,
            properties,
            children,
        } = self.stack.pop().expect("each prim is closed once");
        for (name, tokens) in [("properties", properties), ("primChildren", children)] {
            if !tokens.is_empty() {
                fields.push(self.names(name, &tokens)?);
            }
        }
        self.add_spec(path, fields, if path == 0 { ROOT } else { PRIM });
        Ok(())
    }

    fn finish(&mut self) -> io::Result<()> {
        self.close()?;
        let (sections, mut contents) = (self.sections(), Vec::new());
        for (name, bytes) in &sections {
            contents.extend(name.bytes().chain([0; 16]).take(16));
            contents.extend(bytemuck::bytes_of(&[
                self.put(0, &[bytes])?,
                bytes.len() as u64,
            ]));
        }
        let contents = self.put(0, &[&counted(sections.len(), &contents)])?;
        self.out.seek(SeekFrom::Start(0))?;
        self.out.write_all(
            &[
                *b"PXR-USDC",
                [0, 8, 0, 0, 0, 0, 0, 0],
                contents.to_le_bytes(),
            ]
            .concat(),
        )
    }
}
