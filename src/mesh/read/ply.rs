//! PLY, as text or in either byte order.

use glam::{DVec3, Vec2};

use super::{Parsed, cut_short};
use crate::{
    base::text::{self, quoted},
    mesh::soup::{Mesh, Vertex},
};

#[derive(Clone, Copy)]
enum Scalar {
    Signed(usize),
    Unsigned(usize),
    Float(usize),
}

struct Property {
    name: String,
    /// The type of the length, if the property is a list.
    length: Option<Scalar>,
    value: Scalar,
}

struct Element {
    name: String,
    count: u64,
    properties: Vec<Property>,
}

enum Body<'a> {
    Text(std::str::SplitWhitespace<'a>),
    Binary { rest: &'a [u8], big_endian: bool },
}

pub fn read(bytes: &[u8]) -> Parsed<Mesh> {
    const END: &[u8] = b"end_header";
    if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] = bytes {
        return read(text::decode(bytes).as_bytes());
    }
    if !text::decode(&bytes[..bytes.len().min(16)])
        .to_lowercase()
        .contains("ply")
    {
        text::decode_checked(bytes)?;
        return Err("this is not a PLY file: it does not start with \"ply\"".into());
    }
    let end = bytes.windows(END.len()).position(|window| window == END);
    let end = end.ok_or_else(|| cut_short("the header has no end_header"))?;
    let (format, elements) = read_header(&text::decode(&bytes[..end]))?;
    let rest = &bytes[end + END.len()..];
    let text;
    let body = match format.as_str() {
        "ascii" => {
            text = text::decode(rest);
            Body::Text(text.split_whitespace())
        }
        "binary_little_endian" | "binary_big_endian" => Body::Binary {
            rest: rest
                .splitn(2, |&byte| byte == b'\n')
                .nth(1)
                .unwrap_or_default(),
            big_endian: format == "binary_big_endian",
        },
        _ => return Err(format!("unknown PLY format {}", quoted(&format))),
    };
    read_elements(&elements, body)
}

fn read_header(header: &str) -> Parsed<(String, Vec<Element>)> {
    let (mut format, mut elements) = (String::new(), Vec::<Element>::new());
    for (number, line) in text::lines(header) {
        let faulty = || format!("line {number}: cannot read {} in the header", quoted(line));
        let scalar = |name: &str| Scalar::named(name).ok_or_else(faulty);
        let (length, value, name) = match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["format", name, ..] => {
                format = name.to_owned();
                continue;
            }
            ["element", name, count] => {
                elements.push(Element {
                    name: name.to_owned(),
                    count: count.parse().map_err(|_| faulty())?,
                    properties: Vec::new(),
                });
                continue;
            }
            ["property", "list", length, value, name] => {
                (Some(scalar(length)?), scalar(value)?, name)
            }
            ["property", value, name] => (None, scalar(value)?, name),
            ["element" | "property", ..] => return Err(faulty()),
            _ => continue,
        };
        let name = name.to_ascii_lowercase();
        elements
            .last_mut()
            .ok_or_else(faulty)?
            .properties
            .push(Property {
                name,
                length,
                value,
            });
    }
    Ok((format, elements))
}

fn read_elements(elements: &[Element], mut body: Body) -> Parsed<Mesh> {
    let mut mesh = Mesh::unnamed();
    let (mut vertices, mut faces) = (Vec::new(), Vec::new());
    for element in elements
        .iter()
        .filter(|element| !element.properties.is_empty())
    {
        let find = |names: &[&str]| {
            element
                .properties
                .iter()
                .position(|p| names.contains(&&*p.name))
        };
        let [place, normal] =
            [["x", "y", "z"], ["nx", "ny", "nz"]].map(|v| v.map(|name| find(&[name])));
        let uv = [["s", "u", "texture_u"], ["t", "v", "texture_v"]].map(|names| find(&names));
        let colour = ["red", "green", "blue"].map(|name| find(&[name, &format!("diffuse_{name}")]));
        let lists = [
            find(&["vertex_indices", "vertex_index"]),
            find(&["texcoord"]),
        ];
        if element.name == "vertex" && place.contains(&None) {
            return Err("the vertices lack an x, y or z property".into());
        }
        let mut row = vec![Vec::new(); element.properties.len()];
        for index in 0..element.count {
            body.row(&element.properties, &mut row).map_err(|cause| {
                format!(
                    "{} {} of {}: {cause}",
                    element.name.escape_debug(),
                    index + 1,
                    element.count
                )
            })?;
            let list = |property: Option<usize>| property.map_or(&[][..], |p| &row[p]);
            let value = |property| list(property).first().copied().unwrap_or(0.0);
            if element.name == "vertex" {
                vertices.push(Vertex {
                    position: mesh.positions.len() as u32,
                    normal: DVec3::from(normal.map(value)).as_vec3(),
                    uv: uv.map(|property| value(property) as f32).into(),
                });
                mesh.positions.push(place.map(value).into());
                if let Some(red) = colour[0] {
                    let full = element.properties[red].value.full();
                    mesh.colour_last_position(DVec3::from(colour.map(value)) / full);
                }
            } else if element.name == "face" {
                faces.push(lists.map(|property| list(property).to_vec()));
            }
        }
    }
    for (number, [indices, uvs]) in (1..).zip(faces) {
        let polygon = polygon(&vertices, &indices, &uvs)
            .map_err(|cause| format!("face {number}: {cause}"))?;
        mesh.add_polygon(&polygon, 0, 0);
    }
    Ok(mesh)
}

fn polygon(vertices: &[Vertex], indices: &[f64], uvs: &[f64]) -> Parsed<Vec<Vertex>> {
    let corner = |(corner, &index): (usize, &f64)| {
        let count = vertices.len();
        let vertex = whole(index).and_then(|index| vertices.get(index));
        let mut vertex = *vertex.ok_or_else(|| {
            format!("vertex index {index} is out of range: there are {count}, counted from 0")
        })?;
        if let Some(&[u, v]) = uvs.get(2 * corner..2 * corner + 2) {
            vertex.uv = Vec2::new(u as f32, v as f32);
        }
        Ok(vertex)
    };
    indices.iter().enumerate().map(corner).collect()
}

fn whole(value: f64) -> Option<usize> {
    (value >= 0.0 && value.fract() == 0.0).then_some(value as usize)
}

impl Scalar {
    /// The value of a colour at its brightest.
    fn full(self) -> f64 {
        match self {
            Self::Float(_) => 1.0,
            Self::Unsigned(2) => 65535.0,
            _ => 255.0,
        }
    }

    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "char" | "int8" => Self::Signed(1),
            "short" | "int16" => Self::Signed(2),
            "int" | "int32" => Self::Signed(4),
            "int64" => Self::Signed(8),
            "uchar" | "uint8" => Self::Unsigned(1),
            "ushort" | "uint16" => Self::Unsigned(2),
            "uint" | "uint32" => Self::Unsigned(4),
            "uint64" => Self::Unsigned(8),
            "float" | "float32" => Self::Float(4),
            "double" | "float64" => Self::Float(8),
            _ => return None,
        })
    }
}

impl Body<'_> {
    fn row(&mut self, properties: &[Property], row: &mut [Vec<f64>]) -> Parsed<()> {
        for (property, values) in properties.iter().zip(row) {
            let length = property
                .length
                .map_or(Ok(1.0), |length| self.value(length))?;
            values.clear();
            for _ in
                0..whole(length).ok_or_else(|| format!("{length} is not the length of a list"))?
            {
                values.push(self.value(property.value)?);
            }
        }
        Ok(())
    }

    fn value(&mut self, kind: Scalar) -> Parsed<f64> {
        let ended = || cut_short("the data ends here");
        let (rest, big_endian) = match self {
            Self::Text(words) => return text::number(words.next().ok_or_else(ended)?),
            Self::Binary { rest, big_endian } => (rest, *big_endian),
        };
        let (Scalar::Signed(size) | Scalar::Unsigned(size) | Scalar::Float(size)) = kind;
        let bytes = rest.split_off(..size).ok_or_else(ended)?.iter();
        let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        let bits = if big_endian {
            bytes.fold(0, append)
        } else {
            bytes.rfold(0, append)
        };
        let unused = 64 - 8 * size;
        Ok(match kind {
            Scalar::Signed(_) => ((bits << unused) as i64 >> unused) as f64,
            Scalar::Unsigned(_) => bits as f64,
            Scalar::Float(4) => f32::from_bits(bits as u32).into(),
            Scalar::Float(_) => f64::from_bits(bits),
        })
    }
}
