use glam::dvec2;

use super::*;

fn parsed(text: &str) -> Map {
    Map::parse(text, None, None).unwrap()
}

#[test]
fn messy_numbers_are_read_or_passed_over() {
    let read =
        |text: &str| Tags::new([("Height", text.to_owned())]).number(&["height"], [0.0, 1000.0]);
    for (text, metres) in [
        ("12", 12.0),
        (" 12.13 m", 12.13),
        ("12,5", 12.5),
        ("~9", 9.0),
        ("3;4", 3.0),
        ("3-4", 3.0),
        ("40 ft", 12.192),
        ("12'6\"", 3.81),
        ("250cm", 2.5),
    ] {
        assert!((read(text).unwrap() - metres).abs() < 1e-9, "{text}");
    }
    for text in ["tall", "", "-3", "1e30", "NaN", "inf", "."] {
        assert_eq!(read(text), None, "{text}");
    }
}

#[test]
fn degrees_become_metres_east_and_south_and_come_back() {
    let line = r#"{"type":"LineString","coordinates":[[25,60],[25.01,60],[25,60.01]]}"#;
    let map = Map::parse(line, None, Some(dvec2(25.0, 60.0))).unwrap();
    let points = map.features[0].shapes[0].lines()[0];
    // At 60 degrees north, a degree is 55,800 m along the parallel and 111,412 m along the meridian.
    assert!(
        (points[1].x - 558.0).abs() < 0.01 && (points[2].y + 1114.12).abs() < 0.01,
        "{points:?}"
    );
    assert!(
        map.projection
            .on_map(points[2])
            .distance(dvec2(25.0, 60.01))
            < 2e-8
    );
    let far = map.projection.checked_local(dvec2(28.0, 61.5)).unwrap();
    assert!(map.projection.on_map(far).distance(dvec2(28.0, 61.5)) < 2e-8);
}

#[test]
fn metres_are_told_from_degrees() {
    let small = parsed(r#"{"type":"LineString","coordinates":[[0,0],[10,5]]}"#);
    assert_eq!(
        (small.projection.name(), &small.features[0].shapes[0]),
        (
            "metres",
            &Shape::Line(vec![dvec2(0.0, 0.0), dvec2(10.0, -5.0)])
        )
    );
    let named = |code: u32| {
        parsed(&format!(
            r#"{{"crs":{{"properties":{{"name":"urn:ogc:def:crs:EPSG::{code}"}}}},"features":[{{"geometry":{{"type":"LineString","coordinates":[[385000,8399738],[385100,8399738]]}}}}]}}"#
        ))
    };
    let length = |map: Map| {
        map.features[0].shapes[0].lines()[0]
            .windows(2)
            .map(|side| side[0].distance(side[1]))
            .sum::<f64>()
    };
    assert_eq!(
        (named(3067).projection.name(), length(named(3067))),
        ("EPSG:3067", 100.0)
    );
    assert!((length(named(3857)) - 50.0).abs() < 0.01);
}

#[test]
fn a_bad_feature_costs_only_itself() {
    let map = parsed(
        r#"{"features":[{"id":1,"geometry":null},{"id":"b","geometry":{"type":"Polygon","coordinates":[[1,2]]}},7,
        {"id":"far","geometry":{"type":"Point","coordinates":[-120,3]}},
        {"id":"ok","geometry":{"type":"LineString","coordinates":[[25,60,3],[25.001,60],[25.002,60]]}}]}"#,
    );
    assert_eq!(
        Vec::from_iter(map.skipped.iter().map(|skipped| skipped.id.as_str())),
        ["1", "b", "feature/2", "far"]
    );
    assert_eq!(map.features[0].id, "ok");
}

#[test]
fn osm_ways_join_into_areas_and_missing_nodes_are_reported() {
    let corners = [(0, 0), (9, 0), (9, 9), (0, 9), (3, 3), (6, 3), (6, 6)];
    let nodes = String::from_iter(
        corners
            .iter()
            .zip(1..)
            .map(|((x, y), id)| format!(r#"<node id="{id}" lon="8.000{x}" lat="47.000{y}"/>"#)),
    );
    let way = |id: u32, nodes: &[u32], tags: &str| {
        format!(
            r#"<way id="{id}">{}{tags}</way>"#,
            String::from_iter(nodes.iter().map(|node| format!(r#"<nd ref="{node}"/>"#)))
        )
    };
    let ways = [
        way(1, &[1, 2, 3], ""),
        way(2, &[1, 4, 3], ""),
        way(3, &[5, 6, 7, 5], ""),
        way(4, &[1, 99], r#"<tag k="highway" v="service"/>"#),
    ]
    .concat();
    let relation = r#"<relation id="5"><member type="way" ref="1" role="outer"/><member type="way" ref="2" role=""/><member type="way" ref="3" role="inner"/>
        <tag k="type" v="multipolygon"/><tag k="building" v="yes"/><tag k="name" v="A &amp; B"/></relation>"#;
    let text = format!("<?xml version='1.0'?><osm>{relation}{ways}{nodes}</osm>");
    let map = parsed(&text);
    assert_eq!(
        (
            map.features[0].id.as_str(),
            map.features[0].tags.text("name")
        ),
        ("relation/5", Some("A & B"))
    );
    assert_eq!(
        Vec::from_iter(
            map.features[0].shapes[0]
                .lines()
                .iter()
                .map(|ring| ring.len())
        ),
        [5, 4]
    );
    assert_eq!(
        (map.skipped[0].id.as_str(), map.skipped[0].reason.as_str()),
        ("way/4", "its node 99 is missing from the file")
    );
    assert!(
        Map::parse(&text[..text.len() - 6], None, None)
            .is_err_and(|fault| fault.contains("ends before"))
    );
}

#[test]
fn a_grid_is_interpolated_and_its_holes_are_filled() {
    let header = "NCOLS 3\nNROWS 2\nxllcorner 0\nyllcorner 0\ncellsize 10\nNODATA_value -1\n";
    let grid = Elevation::parse(&format!("{header}20 30 -1\n0 10 -1")).unwrap();
    assert_eq!(
        [dvec2(5.0, 5.0), dvec2(10.0, 10.0), dvec2(99.0, 99.0)].map(|at| grid.height(at)),
        [0.0, 15.0, 30.0]
    );
    assert!(Elevation::parse(&format!("{header}1 2")).is_err_and(|fault| fault.contains("3 by 2")));
}

#[test]
fn a_stray_byte_matters_only_in_a_tag_that_is_used() {
    let name_in = |text: String| {
        let latin1 = Vec::from_iter(text.chars().map(|letter| letter as u8));
        Map::from_bytes(&latin1, None, None)
            .map(|map| map.features[0].tags.text("name").map(str::to_owned))
    };
    let osm = |declaration: &str, key: &str| {
        format!(
            "{declaration}<osm><node id='1' lon='8' lat='47' user='é'><tag k='power' v='pole'/>\n<tag k='{key}' v='café'/></node></osm>"
        )
    };
    let geojson = |key: &str| {
        format!(
            "{{\"geometry\":{{\"type\":\"Point\",\"coordinates\":[8,47]}},\n\"properties\":{{\"{key}\":\"café\"}}}}"
        )
    };
    assert_eq!(
        [osm("", "note"), geojson("note")].map(name_in),
        [Ok(None), Ok(None)]
    );
    for text in [osm("", "name"), geojson("name"), geojson("height")] {
        let message = name_in(text).unwrap_err();
        assert!(
            message.starts_with("line 2") && message.ends_with("as UTF-8"),
            "{message}"
        );
    }
    let declared = osm("<?xml version='1.0' encoding='ISO-8859-1'?>", "name");
    assert_eq!(name_in(declared), Ok(Some("café".into())));
}
