//! Between a map's own coordinates and metres east and south of its origin.

use glam::{DVec2, DVec3, dvec2};

use crate::base::math::median;

/// The WGS84 ellipsoid's semi-major axis in metres.
const SEMI_MAJOR_AXIS: f64 = 6_378_137.0;
const ECCENTRICITY_SQUARED: f64 = 6.694_379_990_14e-3;
/// The largest distance from the origin, in metres. There the local tangent plane shortens lengths
/// by 0.1%.
const MAX_DISTANCE: f64 = 300_000.0;
/// A typical side is shorter than this in degrees (5 km), and longer in metres.
const MAX_SIDE_IN_DEGREES: f64 = 0.05;
/// A map in metres keeps its own origin where that is within this many metres of its middle.
const MAX_ORIGIN_DISTANCE: f64 = 10_000.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Units {
    /// Longitude and latitude
    Degrees,
    /// East and north
    Metres,
}

#[derive(Clone, Debug)]
pub struct Projection {
    pub units: Units,
    /// The file's coordinate reference system, such as `EPSG:3067`, unless it is WGS84.
    pub named: Option<String>,
    pub origin: DVec2,
    /// Metres on the ground per map unit.
    scale: f64,
}

impl Default for Projection {
    fn default() -> Self {
        Self {
            units: Units::Metres,
            named: None,
            origin: DVec2::ZERO,
            scale: 1.0,
        }
    }
}

impl Projection {
    pub(super) fn choose(
        lines: &[&[DVec2]],
        crs: Option<String>,
        units: Option<Units>,
        origin: Option<DVec2>,
    ) -> Result<Self, String> {
        let points = || lines.iter().copied().flatten();
        let middle =
            DVec2::from([0, 1].map(|axis| median(points().map(|at| at[axis])).unwrap_or(0.0)));
        let sides = lines
            .iter()
            .flat_map(|line| line.windows(2))
            .map(|side| side[0].distance(side[1]));
        let looks_like_degrees = is_on_earth(middle)
            && median(sides.filter(|&side| side > 0.0))
                .is_none_or(|side| side < MAX_SIDE_IN_DEGREES);
        let code = crs
            .as_deref()
            .and_then(|name| name.rsplit([':', '/']).next())
            .map(str::to_uppercase);
        let is_wgs84 = matches!(
            code.as_deref(),
            Some("4326" | "4979" | "CRS84" | "CRS84H" | "WGS84")
        );
        let units = units.unwrap_or(if is_wgs84 || looks_like_degrees {
            Units::Degrees
        } else {
            Units::Metres
        });
        let number = code
            .and_then(|code| code.parse::<u32>().ok())
            .filter(|_| !is_wgs84);
        let origin = origin.unwrap_or(match units {
            Units::Degrees => (middle * 1e5).round() / 1e5,
            Units::Metres if middle.length() < MAX_ORIGIN_DISTANCE => DVec2::ZERO,
            Units::Metres => middle.round(),
        });
        if units == Units::Degrees && !(is_on_earth(origin) && origin.y.abs() < 89.0) {
            return Err(format!(
                "{}, {} is no longitude and latitude; for a map in metres, pass --crs metres",
                origin.x, origin.y
            ));
        }
        // Web Mercator stretches its metres away from the equator.
        let scale = if matches!(number, Some(3857 | 900_913)) {
            (origin.y / SEMI_MAJOR_AXIS).cosh().recip()
        } else {
            1.0
        };
        Ok(Self {
            units,
            named: number.map(|number| format!("EPSG:{number}")),
            origin,
            scale,
        })
    }

    pub fn name(&self) -> &str {
        self.named.as_deref().unwrap_or(match self.units {
            Units::Degrees => "EPSG:4326",
            Units::Metres => "metres",
        })
    }

    pub fn checked_local(&self, point: DVec2) -> Result<DVec2, String> {
        let distance = match self.units {
            Units::Degrees if !is_on_earth(point) => {
                return Err(format!(
                    "{}, {} is no longitude and latitude",
                    point.x, point.y
                ));
            }
            Units::Degrees => to_ecef(point).distance(to_ecef(self.origin)),
            Units::Metres => self.local(point).length(),
        };
        match distance <= MAX_DISTANCE {
            true => Ok(self.local(point)),
            false => Err(format!(
                "it lies over {} km from the origin",
                MAX_DISTANCE / 1e3
            )),
        }
    }

    fn local(&self, point: DVec2) -> DVec2 {
        if self.units == Units::Metres {
            return (point - self.origin) * dvec2(self.scale, -self.scale);
        }
        let [longitude, latitude] = directions(self.origin);
        let (east, south) = (
            longitude.perp().extend(0.0),
            (longitude * latitude.y).extend(-latitude.x),
        );
        let offset = to_ecef(point) - to_ecef(self.origin);
        dvec2(offset.dot(east), offset.dot(south))
    }

    /// How many steps of about a millimetre a unit of the map has.
    pub fn steps_per_unit(&self) -> f64 {
        if self.units == Units::Degrees {
            1e8
        } else {
            1e3
        }
    }

    /// The reverse of `checked_local`, to a millimetre.
    pub fn on_map(&self, local: DVec2) -> DVec2 {
        let rounded =
            |point: DVec2| (point * self.steps_per_unit()).round() / self.steps_per_unit() + 0.0;
        if self.units == Units::Metres {
            return rounded(self.origin + local / dvec2(self.scale, -self.scale));
        }
        let degree = SEMI_MAJOR_AXIS.to_radians() * dvec2(self.origin.y.to_radians().cos(), -1.0);
        let mut point = self.origin + local / degree;
        for _ in 0..30 {
            let miss = local - self.local(point);
            point += miss / degree;
            if miss.length_squared() < 1e-6 {
                break;
            }
        }
        point.x = (point.x + 180.0).rem_euclid(360.0) - 180.0;
        rounded(point)
    }
}

fn is_on_earth(point: DVec2) -> bool {
    point.x.abs() <= 180.0 && point.y.abs() <= 90.0
}

/// The cosine and sine of a point's longitude, and of its latitude.
fn directions(point: DVec2) -> [DVec2; 2] {
    point
        .to_array()
        .map(|angle| DVec2::from_angle(angle.to_radians()))
}

/// Earth-centred, earth-fixed (ECEF) coordinates of a longitude and latitude.
fn to_ecef(point: DVec2) -> DVec3 {
    let [longitude, latitude] = directions(point);
    let radius = SEMI_MAJOR_AXIS / (1.0 - ECCENTRICITY_SQUARED * latitude.y * latitude.y).sqrt();
    (longitude * latitude.x).extend((1.0 - ECCENTRICITY_SQUARED) * latitude.y) * radius
}
