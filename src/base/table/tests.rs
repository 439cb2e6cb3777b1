use std::path::Path;

use super::*;

fn masses(text: &str) -> Result<Vec<(String, Option<f64>)>> {
    let table = Table::parse(Path::new("t.csv"), text, &["name"])?;
    let [name, mass] = ["name", "mass"].map(|column| table.column(column).unwrap());
    table
        .rows
        .iter()
        .map(|row| Ok((row.text(name).to_owned(), table.number(row, mass)?)))
        .collect()
}

#[test]
fn spreadsheets_give_the_same_values() {
    let clean = masses("name,mass\na/0,1234.5\n'=b/1,0.25\nc/2,\n").unwrap();
    assert_eq!(clean[1], ("=b/1".into(), Some(0.25)));
    for text in [
        "My pieces;;\r\n\r\nName;MASS;\r\na/0;1234,5;\r\n;;\r\n=b/1;0,25;\r\nc/2;;\r\n",
        "sep=;\nname;mass\na/0;1.234,5\n=b/1;2,5E-01\nc/2;\n",
        "name\tmass\ra/0\t1 234,5\r=b/1\t0,25\rc/2\t",
        "name\n\"name\",\" Mass \"\n\"a/0\",\"1,234.5\"\n=b/1, .25\nc/2",
    ] {
        assert_eq!(masses(text).unwrap(), clean, "{text}");
    }
}

#[test]
fn what_is_ambiguous_or_broken_names_its_cause() {
    for (text, cause) in [
        (
            "name;mass\n\na/0;1,234\n",
            "t.csv:3: `mass`: \"1,234\" may have decimals or thousands",
        ),
        ("name,mass\na/0,1,5\n", "decimal commas"),
        ("name,mass\na/0,#REF!\n", "is not a number"),
        ("name,mass,Mass\na/0,1,2\n", "two columns"),
        (
            "piece,mass\na/0,1\n",
            "no header row with a column named `name`",
        ),
        ("name,mass\n\"a/0,1\nb/0,2\n", "never closed"),
    ] {
        let message = masses(text).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_stray_byte_matters_only_in_a_cell_that_is_used() {
    let table = |bytes| Table::parse(Path::new("t.csv"), &text::decode(bytes), &["name"]).unwrap();
    assert!(table(b"Pi\xe8ces\nname,mass\na/0,1\n").check_text().is_ok());
    let noted = table(b"name;mass;note\na/0;1;caf\xe9\nb/0;1\xa0234;\n");
    assert_eq!(noted.number(&noted.rows[0], 1).unwrap(), Some(1.0));
    for (fault, place) in [
        (
            noted.number(&noted.rows[1], 1).unwrap_err(),
            "t.csv:3: `mass`",
        ),
        (
            table(b"name,note\na/0,caf\xe9").check_text().unwrap_err(),
            "t.csv:2: `note`",
        ),
        (
            table(b"name,h\xf6he\na/0,1").check_text().unwrap_err(),
            "t.csv: the column",
        ),
    ] {
        let message = fault.to_string();
        assert!(
            message.starts_with(place) && message.ends_with("save the file as UTF-8"),
            "{message}"
        );
    }
}
