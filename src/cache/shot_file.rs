//! The channels of what is stored once: the shot and its pieces' surfaces.

use glam::{DVec3, Vec2, Vec3};

use super::{
    channels::{ChannelReader, ChannelWriter, Corruption, Decoded, ensure},
    pose::MAX_BITS,
};
use crate::{
    mesh::{Primvars, Surface, SurfaceTriangle},
    model::{Cage, Descent, Header, PieceId, Shot, ShotBond, ShotJoint, ShotPiece},
};

const GROUND: PieceId = PieceId(u32::MAX);

pub fn encode_shot(shot: &Shot, position_bits: u8) -> ChannelWriter {
    let mut file = ChannelWriter::default();
    let header = serde_json::to_vec(&shot.header).expect("a header is plain data");
    file.put("header", header);
    file.put("shift_bits", [position_bits]);
    let pieces = || shot.pieces.iter();
    file.put("piece.name", pieces().map(|p| [p.object, p.index]));
    file.put("piece.part", pieces().map(|piece| piece.part));
    file.put("piece.layer", pieces().map(|piece| piece.layer));
    if !shot.header.details.is_empty() {
        file.put(
            "piece.detail",
            pieces().map(|piece| piece.detail.unwrap_or(u32::MAX)),
        );
    }
    if pieces().any(|piece| piece.descent.is_some()) {
        let row = |own: Descent| [own.number, own.parent, own.frame];
        file.put(
            "piece.fragment",
            pieces().map(|piece| piece.descent.map_or([u32::MAX; 3], row)),
        );
    }
    if pieces().any(|piece| piece.is_ductile) {
        file.put(
            "piece.ductile",
            pieces().map(|piece| u8::from(piece.is_ductile)),
        );
    }
    file.put("piece.mass", pieces().map(|piece| piece.mass));
    file.put("piece.centre", pieces().map(|piece| piece.rest_centre));
    let bonds = || shot.bonds.iter();
    let ends = |bond: &ShotBond| [bond.piece, bond.other.unwrap_or(GROUND)];
    file.put("bond.pieces", bonds().map(ends));
    file.put("bond.centre", bonds().map(|bond| bond.centre));
    file.put("bond.normal", bonds().map(|bond| bond.normal));
    file.put("bond.area", bonds().map(|bond| bond.area));
    let joints = || shot.joints.iter();
    file.put(
        "joint.name",
        joints().map(|joint| [joint.group, joint.index]),
    );
    file.put(
        "joint.pieces",
        joints().map(|joint| [joint.piece, joint.other.unwrap_or(GROUND)]),
    );
    file.put("joint.anchors", joints().map(|joint| joint.anchors));
    if !shot.attributes.is_empty() {
        file.put(
            "attributes",
            serde_json::to_vec(&shot.attributes).expect("they are plain data"),
        );
    }
    file
}

pub fn decode_shot(file: &ChannelReader) -> Decoded<(Shot, u8)> {
    let header: Header = serde_json::from_slice(&file.get("header")?)
        .map_err(|cause| Corruption(format!("its header cannot be read: {cause}")))?;
    ensure(header.fps > 0.0, "its frame rate is not positive")?;
    let position_bits = file.one("shift_bits")?;
    ensure(position_bits <= MAX_BITS, "its positions are too fine")?;
    let pieces = decode_pieces(file, &header)?;
    let bonds = decode_bonds(file, pieces.len())?;
    let attributes = match &file.get("attributes")?[..] {
        [] => Vec::new(),
        text => serde_json::from_slice(text)
            .map_err(|cause| Corruption(format!("its attributes cannot be read: {cause}")))?,
    };
    let shot = Shot {
        attributes,
        joints: decode_joints(file, &header, pieces.len())?,
        header,
        pieces,
        bonds: bonds.into(),
    };
    Ok((shot, position_bits))
}

/// Checks the ids that may refer to instanced pieces, once those have been added.
pub fn check_ids(shot: &Shot) -> Decoded<()> {
    let pieces = PieceId::new(shot.pieces.len());
    ensure(
        shot.joints
            .iter()
            .filter_map(|joint| joint.other)
            .all(|other| other < pieces),
        "a joint has an unknown piece",
    )?;
    let is_sound = |cage: &Cage| {
        (cage.material as usize) < shot.header.materials.len()
            && cage.spacing > 0.0
            && cage.length() <= Cage::MAX_SPACINGS * cage.spacing
    };
    ensure(
        shot.header.extras.cages.iter().all(is_sound),
        "its bars do not fit it",
    )?;
    let skeletons = &shot.header.extras.skeletons;
    ensure(
        skeletons
            .iter()
            .all(|skeleton| skeleton.pieces().end() <= pieces),
        "a lattice has an unknown piece",
    )
}

fn decode_pieces(file: &ChannelReader, header: &Header) -> Decoded<Vec<ShotPiece>> {
    let names = file.get::<[u32; 2]>("piece.name")?;
    let parts = file.exactly("piece.part", names.len())?;
    let layers = file.exactly("piece.layer", names.len())?;
    let details = file.get::<u32>("piece.detail")?;
    let fragments = file.get::<[u32; 3]>("piece.fragment")?;
    let ductile = file.get::<u8>("piece.ductile")?;
    let masses = file.exactly("piece.mass", names.len())?;
    let centres = file.exactly::<DVec3>("piece.centre", names.len())?;
    let piece = |row: usize| {
        let piece = ShotPiece {
            object: names[row][0],
            index: names[row][1],
            part: parts[row],
            layer: layers[row],
            detail: (details.get(row).copied())
                .filter(|&detail| (detail as usize) < header.details.len()),
            descent: (fragments.get(row).filter(|row| row[0] != u32::MAX)).map(
                |&[number, parent, frame]| Descent {
                    number,
                    parent,
                    frame,
                },
            ),
            is_ductile: ductile.get(row).is_some_and(|&flag| flag != 0),
            mass: masses[row],
            rest_centre: centres[row],
        };
        let is_named = (piece.object as usize) < header.objects.len()
            && (piece.part as usize) < header.parts.len()
            && (piece.layer as usize) < header.layers.len();
        ensure(is_named, "a piece has an unknown object, part or layer")?;
        ensure(piece.mass > 0.0, "a piece has no mass")?;
        Ok(piece)
    };
    (0..names.len()).map(piece).collect()
}

fn decode_bonds(file: &ChannelReader, pieces: usize) -> Decoded<Vec<ShotBond>> {
    let ends = file.get::<[PieceId; 2]>("bond.pieces")?;
    let centres = file.exactly("bond.centre", ends.len())?;
    let normals = file.exactly("bond.normal", ends.len())?;
    let areas = file.exactly("bond.area", ends.len())?;
    let bond = |row: usize| {
        let [piece, other] = ends[row];
        let other = (other != GROUND).then_some(other);
        let last = piece.max(other.unwrap_or(piece));
        ensure(last.index() < pieces, "a bond has an unknown piece")?;
        Ok(ShotBond {
            piece,
            other,
            centre: centres[row],
            normal: normals[row],
            area: areas[row],
        })
    };
    (0..ends.len()).map(bond).collect()
}

fn decode_joints(file: &ChannelReader, header: &Header, pieces: usize) -> Decoded<Vec<ShotJoint>> {
    let names = file.get::<[u32; 2]>("joint.name")?;
    let ends = file.exactly::<[PieceId; 2]>("joint.pieces", names.len())?;
    let anchors = file.exactly("joint.anchors", names.len())?;
    let joint = |row: usize| {
        let ([group, index], [piece, other]) = (names[row], ends[row]);
        let other = (other != GROUND).then_some(other);
        ensure(piece.index() < pieces, "a joint has an unknown piece")?;
        ensure(
            (group as usize) < header.joints.len(),
            "a joint has no name",
        )?;
        Ok(ShotJoint {
            group,
            index,
            piece,
            other,
            anchors: anchors[row],
        })
    };
    (0..names.len()).map(joint).collect()
}

pub fn encode_surfaces(surfaces: &[&Surface]) -> ChannelWriter {
    let mut file = ChannelWriter::default();
    let all = || surfaces.iter().copied();
    let counts = |s: &Surface| [s.positions.len() as u32, s.triangles.len() as u32];
    file.put("piece.counts", all().map(counts));
    file.put("vertex.position", all().flat_map(|s| &s.positions).copied());
    file.put("vertex.normal", all().flat_map(|s| &s.normals).copied());
    file.put("vertex.uv", all().flat_map(|s| &s.uvs).copied());
    let counts_in =
        |length: &dyn Fn(&Surface) -> usize| Vec::from_iter(all().map(|own| length(own) as u32));
    for column in (0..Primvars::MAX_COLUMNS).filter(|&own| all().any(|s| s.primvars.has(own))) {
        let name = primvar_channel(column);
        let counts = counts_in(&|own| own.primvars.0.get(column).map_or(0, Vec::len));
        file.put(&format!("piece.{name}_count"), counts);
        let values = all().flat_map(|own| own.primvars.0.get(column)).flatten();
        file.put(&format!("vertex.{name}"), values.map(|own| own.to_array()));
    }
    if all().any(|own| !own.shared_points.is_empty()) {
        file.put(
            "piece.point_count",
            counts_in(&|own| own.shared_points.len()),
        );
        file.put(
            "vertex.point",
            all().flat_map(|own| &own.shared_points).copied(),
        );
    }
    let triangles = || all().flat_map(|surface| &surface.triangles);
    file.put("triangle.vertices", triangles().map(|t| t.vertices));
    file.put("triangle.material", triangles().map(|t| t.material));
    file.put("triangle.inner", triangles().map(|t| u8::from(t.inner)));
    file
}

pub fn decode_surfaces(file: &ChannelReader, shot: &Shot) -> Decoded<Vec<Surface>> {
    let counts = file.exactly::<[u32; 2]>("piece.counts", shot.pieces.len())?;
    let [vertices, triangles] = [0, 1].map(|kind| counts.iter().map(move |c| c[kind] as usize));
    let positions = rows_by_piece::<Vec3>(file, "vertex.position", vertices.clone())?;
    let normals = rows_by_piece::<Vec3>(file, "vertex.normal", vertices.clone())?;
    let uvs = rows_by_piece::<Vec2>(file, "vertex.uv", vertices)?;
    let mut all_triangles = decode_triangles(file, triangles.clone().sum())?;

    let surface = |(((positions, normals), uvs), count)| {
        let surface = Surface {
            positions,
            normals,
            uvs,
            triangles: all_triangles.by_ref().take(count).collect(),
            ..Surface::default()
        };
        let is_valid = |triangle: &SurfaceTriangle| {
            let is_known = |&vertex: &u32| (vertex as usize) < surface.positions.len();
            triangle.vertices.iter().all(is_known)
                && (triangle.material as usize) < shot.header.materials.len()
        };
        let all_valid = surface.triangles.iter().all(is_valid);
        ensure(
            surface.positions.iter().all(|at| at.is_finite()),
            "a vertex is not a number",
        )?;
        ensure(all_valid, "a triangle has an unknown vertex or material")?;
        Ok(surface)
    };
    let columns = positions.into_iter().zip(normals).zip(uvs).zip(triangles);
    let mut surfaces = columns.map(surface).collect::<Decoded<Vec<_>>>()?;
    for column in 0..Primvars::MAX_COLUMNS {
        let rows = optional_rows::<[f32; 4]>(file, &primvar_channel(column), &surfaces)?;
        for (surface, rows) in surfaces
            .iter_mut()
            .zip(rows)
            .filter(|own| !own.1.is_empty())
        {
            surface.primvars.0.resize(column, Vec::new());
            surface
                .primvars
                .0
                .push(rows.into_iter().map(Into::into).collect());
        }
    }
    let points = optional_rows(file, "point", &surfaces)?;
    (surfaces.iter_mut().zip(points)).for_each(|(surface, own)| surface.shared_points = own);
    Ok(surfaces)
}

fn primvar_channel(column: usize) -> String {
    match column {
        Primvars::COLOURS => "colour".into(),
        set => format!("uv{set}"),
    }
}

/// A channel that each piece has for all of its vertices, or for none. The list is empty where no piece has it.
fn optional_rows<T: bytemuck::Pod>(
    file: &ChannelReader,
    name: &str,
    surfaces: &[Surface],
) -> Decoded<Vec<Vec<T>>> {
    let counts = file.get::<u32>(&format!("piece.{name}_count"))?;
    let counts = counts.iter().map(|&count| count as usize);
    let fits = (counts.clone().zip(surfaces))
        .all(|(count, own)| [0, own.positions.len()].contains(&count));
    ensure(fits, "a piece has values for only some of its vertices")?;
    rows_by_piece(file, &format!("vertex.{name}"), counts)
}

fn rows_by_piece<T: bytemuck::Pod>(
    file: &ChannelReader,
    name: &str,
    counts: impl Iterator<Item = usize> + Clone,
) -> Decoded<Vec<Vec<T>>> {
    let mut rows = file.exactly(name, counts.clone().sum())?.into_iter();
    Ok(counts.map(|n| rows.by_ref().take(n).collect()).collect())
}

fn decode_triangles(
    file: &ChannelReader,
    count: usize,
) -> Decoded<impl Iterator<Item = SurfaceTriangle>> {
    let vertices = file.exactly("triangle.vertices", count)?;
    let materials = file.exactly("triangle.material", count)?;
    let inner = file.exactly::<u8>("triangle.inner", count)?;
    Ok((0..count)
        .map(move |row| SurfaceTriangle::new(vertices[row], materials[row], inner[row] != 0)))
}
