//! The command-line names of the variants of other modules' enums.

use clap::{ValueEnum, builder::PossibleValue};

use crate::{
    playback::{export::Extra, render::Colouring, swapping::Matching},
    town::{
        damage::{Engine, Kind},
        map::Units,
    },
};

/// Implements `ValueEnum`. Each variant has its name, any aliases after `|`, and its help in
/// brackets.
macro_rules! choices {
    ($kind:ty: $($variant:ident = $word:literal $(| $alias:literal)* $([$help:literal])?),+ $(,)?) => {
        impl ValueEnum for $kind {
            fn value_variants<'a>() -> &'a [Self] {
                &[$(Self::$variant),+]
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                Some(match self {
                    $(Self::$variant => PossibleValue::new($word)$(.alias($alias))*$(.help($help))?),+
                })
            }
        }
    };
}

choices!(Colouring:
    Material = "material",
    Load = "load" ["The sustained load on each piece's bonds, where 1 is breaking"],
    Cluster = "cluster" ["One colour for all pieces that are still bonded together"],
    Speed = "speed" ["Each piece's speed, in metres per second"],
    Impulse = "impulse" ["The sum of each piece's contact impulses in a frame, in newton seconds"],
    Part = "part" ["One colour for each part of the source files"],
    SourceMaterial = "source-material" | "source_material" ["One colour for each material of the source files"],
);
choices!(Engine: Unreal = "unreal" ["UCX_NAME_01"], Godot = "godot" ["NAME-convcolonly"]);
choices!(Extra: Debris = "debris", Bonds = "bonds", Joints = "joints", Camera = "camera", Bars = "bars");
choices!(Kind:
    Building = "building",
    Bridge = "bridge",
    Tunnel = "tunnel",
    Wall = "wall",
    Pole = "pole",
    Road = "road",
);
choices!(Matching:
    Auto = "auto" ["By name where one fits, and otherwise by position"],
    Name = "name",
    Position = "position",
);
choices!(Units:
    Degrees = "wgs84" | "degrees" | "EPSG:4326" ["Longitude and latitude"],
    Metres = "metres" | "meters" | "local" ["East and north"],
);
