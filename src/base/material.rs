//! Physical materials, and the built-in ones.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Material {
    /// Density in kg/m³.
    pub density: f64,
    pub friction: f64,
    /// The torque that resists rolling and spinning, over the normal force times the radius.
    pub rolling_friction: f64,
    pub restitution: f64,
    /// Young's modulus in Pa.
    pub young: f64,
    /// Tensile, shear and compressive strength in Pa.
    pub tensile: f64,
    pub shear: f64,
    pub compressive: f64,
    /// The work of opening a crack, in J/m².
    pub fracture_energy: f64,
    /// The stress in Pa that a broken bond still carries, until it has opened by `stretch`.
    pub reinforcement: f64,
    pub stretch: f64,
    /// The plastic strain at which the material tears. It is 0 for one that cracks without yielding.
    pub elongation: f64,
    pub fragments: FragmentShape,
    /// Linear RGB, for surfaces that bring no colour of their own.
    pub colour: [f32; 3],
    /// The share of light that passes through a surface.
    pub transmission: f32,
}

/// What a piece shatters into.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline, extend("x-noun" = "shape of fragment"))]
pub enum FragmentShape {
    Lumps,
    Shards,
    Bricks,
    Splinters,
}

pub const CONCRETE: Material = built_in(
    2400.0,
    [0.6, 0.04],
    0.1,
    30.0,
    [3.0, 6.0, 30.0],
    100.0,
    [0.52, 0.51, 0.48],
);
pub const BRICK: Material = built_in(
    1900.0,
    [0.7, 0.05],
    0.1,
    5.0,
    [0.4, 0.8, 10.0],
    300.0,
    [0.42, 0.14, 0.08],
)
.shattering_into(FragmentShape::Bricks);
pub const REINFORCED_CONCRETE: Material = built_in(
    2500.0,
    [0.6, 0.04],
    0.1,
    33.0,
    [7.0, 9.0, 40.0],
    5000.0,
    [0.46, 0.46, 0.45],
)
.reinforced(0.5);
pub const STEEL: Material = built_in(
    7850.0,
    [0.5, 0.01],
    0.2,
    200.0,
    [400.0, 230.0, 400.0],
    100_000.0,
    [0.12, 0.14, 0.17],
)
.ductile(0.2);

#[rustfmt::skip]
pub const BUILT_IN: [(&str, Material); 8] = [
    ("concrete", CONCRETE),
    ("reinforced_concrete", REINFORCED_CONCRETE),
    ("brick", BRICK),
    ("stone", built_in(2700.0, [0.65, 0.04], 0.15, 50.0, [8.0, 16.0, 120.0], 100.0, [0.48, 0.44, 0.37])),
    ("glass", built_in(2500.0, [0.4, 0.01], 0.2, 70.0, [40.0, 40.0, 1000.0], 4.0, [0.42, 0.62, 0.68]).shattering_into(FragmentShape::Shards).clear()),
    ("wood", built_in(600.0, [0.5, 0.03], 0.25, 11.0, [40.0, 8.0, 40.0], 10_000.0, [0.45, 0.27, 0.12]).shattering_into(FragmentShape::Splinters)),
    ("steel", STEEL),
    ("soil", built_in(1700.0, [0.7, 0.2], 0.0, 0.05, [0.01, 0.03, 0.3], 5.0, [0.2, 0.13, 0.08])),
];

/// Takes sliding and rolling friction, Young's modulus in GPa, tensile, shear and compressive
/// strength in MPa, and the fracture energy in J/m².
const fn built_in(
    density: f64,
    [friction, rolling_friction]: [f64; 2],
    restitution: f64,
    young: f64,
    strengths: [f64; 3],
    fracture_energy: f64,
    colour: [f32; 3],
) -> Material {
    Material {
        density,
        friction,
        rolling_friction,
        restitution,
        young: young * 1e9,
        tensile: strengths[0] * 1e6,
        shear: strengths[1] * 1e6,
        compressive: strengths[2] * 1e6,
        fracture_energy,
        reinforcement: 0.0,
        stretch: 0.3,
        elongation: 0.0,
        fragments: FragmentShape::Lumps,
        colour,
        transmission: 0.0,
    }
}

impl Material {
    /// The material itself bridges a bond that has yielded.
    const fn ductile(self, elongation: f64) -> Self {
        Self {
            reinforcement: self.tensile,
            elongation,
            ..self
        }
    }

    const fn shattering_into(self, fragments: FragmentShape) -> Self {
        Self { fragments, ..self }
    }

    const fn clear(self) -> Self {
        Self {
            transmission: 1.0,
            ..self
        }
    }

    const fn reinforced(self, megapascals: f64) -> Self {
        Self {
            reinforcement: megapascals * 1e6,
            ..self
        }
    }
}
