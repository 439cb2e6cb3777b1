//! The `.usda` format.

use std::io::{self, Write};

use super::value::{Attribute, Content, Layer, Metadata, NumberType, StringType, Value};

pub struct TextLayer<W> {
    out: W,
    depth: usize,
}

impl<W: Write> TextLayer<W> {
    pub fn new(mut out: W, metadata: Metadata) -> io::Result<Self> {
        writeln!(out, "#usda 1.0")?;
        let mut layer = Self { out, depth: 0 };
        layer.metadata(&metadata)?;
        writeln!(layer.out).map(|()| layer)
    }

    fn line(&mut self, more: usize) -> io::Result<()> {
        write!(self.out, "\n{:1$}", "", 4 * (self.depth + more))
    }

    fn metadata(&mut self, metadata: &Metadata) -> io::Result<()> {
        if metadata.is_empty() {
            return Ok(());
        }
        write!(self.out, "(")?;
        for (name, value) in metadata {
            self.line(1)?;
            write!(
                self.out,
                "{}{name} = ",
                if matches!(value, Value::Prepended(_)) {
                    "prepend "
                } else {
                    ""
                }
            )?;
            self.value(value)?;
        }
        self.line(0)?;
        write!(self.out, ")")
    }

    fn value(&mut self, value: &Value) -> io::Result<()> {
        match value {
            Value::Bool(flag) => write!(self.out, "{}", u8::from(*flag)),
            Value::Number(kind, bytes) => self.number(*kind, bytes),
            Value::Array(kind, bytes) => self.list(
                *b"[]",
                bytes.chunks(kind.layout().iter().product()),
                |layer, one| layer.number(*kind, one),
            ),
            Value::String(string_type, word) => self.word(*string_type, word),
            Value::Strings(string_type, words) => self.list(*b"[]", words.iter(), |layer, word| {
                layer.word(*string_type, word)
            }),
            Value::Prepended(token) => write!(self.out, "[\"{token}\"]"),
            Value::Dictionary(entries) => {
                write!(self.out, "{{")?;
                self.depth += 1;
                for (kind, name, value) in entries {
                    self.line(1)?;
                    write!(self.out, "{kind} {name} = ")?;
                    self.value(value)?;
                }
                self.line(0)?;
                self.depth -= 1;
                write!(self.out, "}}")
            }
        }
    }

    fn list<T>(
        &mut self,
        [open, close]: [u8; 2],
        items: impl Iterator<Item = T>,
        write: impl Fn(&mut Self, T) -> io::Result<()>,
    ) -> io::Result<()> {
        self.out.write_all(&[open])?;
        for (index, item) in items.enumerate() {
            self.out.write_all(if index > 0 { b", " } else { b"" })?;
            write(self, item)?;
        }
        self.out.write_all(&[close])
    }

    fn number(&mut self, kind: NumberType, bytes: &[u8]) -> io::Result<()> {
        let [width, count] = kind.layout();
        let component = |layer: &mut Self, index: usize| {
            // A quaternion's real part is written first.
            let bytes = &bytes[width
                * if kind == NumberType::Quat {
                    (index + 3) % 4
                } else {
                    index
                }..][..width];
            let (mut digits, out) = (zmij::Buffer::new(), &mut layer.out);
            match (kind, width) {
                (NumberType::Int, _) => {
                    write!(out, "{}", bytemuck::pod_read_unaligned::<i32>(bytes))
                }
                (NumberType::Int64, _) => {
                    write!(out, "{}", bytemuck::pod_read_unaligned::<i64>(bytes))
                }
                (_, 4) => out.write_all(
                    digits
                        .format(bytemuck::pod_read_unaligned::<f32>(bytes))
                        .as_bytes(),
                ),
                _ => out.write_all(
                    digits
                        .format(bytemuck::pod_read_unaligned::<f64>(bytes))
                        .as_bytes(),
                ),
            }
        };
        if count == 1 {
            component(self, 0)
        } else {
            self.list(*b"()", 0..count, component)
        }
    }

    fn word(&mut self, string_type: StringType, word: &str) -> io::Result<()> {
        if string_type == StringType::Asset {
            // A path with an `@` in it needs three on each side.
            let quote = if word.contains('@') { "@@@" } else { "@" };
            return write!(self.out, "{quote}{}{quote}", word.replace("@@@", r"\@@@"));
        }
        write!(self.out, "\"")?;
        for letter in word.chars().filter(|&letter| letter != '\0') {
            match letter {
                '"' | '\\' => write!(self.out, "\\{letter}")?,
                // The escape is octal, as a hexadecimal one may take in the letters after it.
                '\0'..' ' | '\x7f' => write!(self.out, "\\{:03o}", u32::from(letter))?,
                _ => write!(self.out, "{letter}")?,
            }
        }
        write!(self.out, "\"")
    }
}

impl<W: Write> Layer for TextLayer<W> {
    fn open(&mut self, name: &str, type_name: Option<&str>, metadata: Metadata) -> io::Result<()> {
        self.line(0)?;
        write!(
            self.out,
            "{} \"{name}\" ",
            type_name.map_or("over".into(), |kind| format!("def {kind}"))
        )?;
        self.metadata(&metadata)?;
        self.line(0)?;
        self.depth += 1;
        write!(self.out, "{{")
    }

    fn attribute(
        &mut self,
        Attribute {
            name,
            type_name,
            is_uniform,
            is_custom,
            interpolation,
            content,
        }: Attribute,
    ) -> io::Result<()> {
        let head = format!(
            "{}{}{type_name} {name}",
            if is_custom { "custom " } else { "" },
            if is_uniform { "uniform " } else { "" }
        );
        self.line(0)?;
        write!(self.out, "{head}")?;
        if let Content::Default(value) = &content {
            write!(self.out, " = ")?;
            self.value(value)?;
        }
        interpolation.map_or(Ok(()), |rule| {
            write!(self.out, " (interpolation = \"{rule}\")")
        })?;
        match content {
            Content::Declared | Content::Default(_) => Ok(()),
            Content::Connected(path) => self
                .line(0)
                .and_then(|()| write!(self.out, "{head}.connect = <{path}>")),
            Content::TimeSamples(samples) => {
                self.line(0)?;
                write!(
                    self.out,
                    "{}.timeSamples = {{",
                    head.trim_start_matches("custom ")
                )?;
                for sample in samples {
                    let (time, value) = sample?;
                    self.line(1)?;
                    write!(self.out, "{time}: ")?;
                    self.value(&value)?;
                    write!(self.out, ",")?;
                }
                self.line(0)?;
                write!(self.out, "}}")
            }
        }
    }

    fn relationship(&mut self, name: &str, target: &str) -> io::Result<()> {
        self.line(0)?;
        write!(self.out, "rel {name} = <{target}>")
    }

    fn set_property_order(&mut self, names: Vec<String>) -> io::Result<()> {
        self.line(0)?;
        write!(self.out, "reorder properties = ")?;
        self.value(&Value::Strings(StringType::Token, names))
    }

    fn close(&mut self) -> io::Result<()> {
        self.depth -= 1;
        self.line(0)?;
        writeln!(self.out, "}}")
    }

    fn finish(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
