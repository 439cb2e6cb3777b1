//! A feature's tags, read as people write them.

const METRES_PER_FOOT: f64 = 0.3048;

/// Key and value pairs, with the keys in lower case.
#[derive(Default)]
pub struct Tags(Vec<(String, String)>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FeatureClass {
    Building,
    Way,
    Barrier,
    Pole,
}

impl Tags {
    pub fn new<K: AsRef<str>>(pairs: impl IntoIterator<Item = (K, String)>) -> Self {
        let pairs = pairs.into_iter().filter(|pair| !pair.1.trim().is_empty());
        // Some converters cannot have a colon in a column's name.
        let key = |key: K| {
            key.as_ref()
                .trim()
                .to_lowercase()
                .replace("building_", "building:")
                .replace("roof_", "roof:")
        };
        Self(pairs.map(|pair| (key(pair.0), pair.1)).collect())
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.0
            .iter()
            .find(|pair| pair.0 == key)
            .map(|pair| pair.1.trim())
    }

    /// The values that a lost letter would change: the name, and lengths with their units. Other
    /// values are only compared with ASCII words.
    pub fn names_and_lengths(&self) -> impl Iterator<Item = &str> {
        let is_length = |key: &str| {
            ["height", "width", "thickness"]
                .iter()
                .any(|end| key.ends_with(end))
        };
        let pairs = self
            .0
            .iter()
            .filter(move |(key, _)| key == "name" || is_length(key));
        pairs.map(|(_, value)| value.as_str())
    }

    /// The first value of the first of these keys that is present, in lower case.
    pub fn word(&self, keys: &[&str]) -> Option<String> {
        let value = keys.iter().find_map(|key| self.text(key))?;
        Some(
            value
                .split(';')
                .next()?
                .trim()
                .to_lowercase()
                .replace([' ', '-'], "_"),
        )
    }

    /// Whether the key is present, with a value that does not deny it.
    pub fn is_set(&self, key: &str) -> bool {
        self.word(&[key]).is_some_and(|value| {
            !matches!(value.as_str(), "no" | "false" | "f" | "0" | "none" | "null")
        })
    }

    /// The first number within the range that one of these keys has. Lengths come in metres.
    pub fn number(&self, keys: &[&str], [least, most]: [f64; 2]) -> Option<f64> {
        keys.iter()
            .filter_map(|key| measure(self.text(key)?))
            .find(|value| (least..=most).contains(value))
    }

    /// The class of feature that the tags describe.
    pub fn class(&self) -> Option<FeatureClass> {
        let is = |key: &str, values: &[&str]| {
            self.word(&[key])
                .is_some_and(|value| values.contains(&value.as_str()))
        };
        let is_typed = |values: &[&str]| is("type", values) || is("kind", values);
        if self.is_set("building") || is_typed(&["building"]) {
            Some(FeatureClass::Building)
        } else if is("highway", &["street_lamp", "traffic_signals"])
            || is("power", &["pole", "tower"])
            || is("man_made", &["flagpole", "mast", "utility_pole", "pole"])
            || is_typed(&["pole"])
        {
            Some(FeatureClass::Pole)
        } else if self.is_set("highway")
            || is_typed(&["road", "bridge", "tunnel"])
            || (self.is_set("railway") && (self.is_set("bridge") || self.is_set("tunnel")))
        {
            (!is("highway", &["proposed", "razed", "abandoned"])).then_some(FeatureClass::Way)
        } else {
            (self.is_set("barrier") || is_typed(&["wall", "barrier", "fence"]))
                .then_some(FeatureClass::Barrier)
        }
    }

    /// Whether the tags describe something that spalt does not build. An untagged feature is known
    /// by its shape.
    pub fn is_other(&self) -> bool {
        let keys = [
            "building",
            "building:part",
            "highway",
            "landuse",
            "natural",
            "leisure",
            "waterway",
            "water",
            "railway",
            "power",
            "boundary",
            "place",
            "route",
            "aeroway",
            "amenity",
        ];
        self.class().is_none() && keys.iter().any(|key| self.text(key).is_some())
    }
}

/// Parses a number or a length into metres: `12`, `12.5 m`, `12,5`, `~12`, `3;4`, `40 ft` or
/// `12'6"`.
fn measure(text: &str) -> Option<f64> {
    let text = text.trim_start_matches(|c: char| !c.is_ascii_digit() && !"-.".contains(c));
    let end = text
        .char_indices()
        .find(|&(place, c)| !(c.is_ascii_digit() || ".,".contains(c) || (place, c) == (0, '-')));
    let (digits, unit) = text.split_at(end.map_or(text.len(), |end| end.0));
    let (value, unit) = (
        digits
            .trim_end_matches(['.', ','])
            .replace(',', ".")
            .parse::<f64>()
            .ok()?,
        unit.trim().to_lowercase(),
    );
    if unit.starts_with('e') {
        return text.parse().ok();
    }
    let inches = unit
        .strip_prefix('\'')
        .map(|rest| rest.trim_matches([' ', '"', '\'']).parse().unwrap_or(0.0));
    Some(match (inches, unit.as_str()) {
        (Some(inches), _) => (value + f64::abs(inches) / 12.0) * METRES_PER_FOOT,
        (_, "ft" | "feet" | "foot") => value * METRES_PER_FOOT,
        (_, "cm") => value / 100.0,
        (_, "mm") => value / 1000.0,
        _ => value,
    })
}
