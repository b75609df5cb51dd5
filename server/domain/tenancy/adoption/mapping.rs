//! Reads which tenant each namespace goes to, from a spreadsheet.

use crate::{
    domain::values::names::{NamespaceName, TenantName},
    error::{Error, Result},
};

pub const MOST_AT_ONCE: usize = 500;

/// Reads a CSV file with the columns `namespace` and `tenant`. Without a header, they are the first
/// two.
pub fn read_mapping(text: &str) -> Result<Vec<(NamespaceName, TenantName)>> {
    let fault = |line: u64, message: &str| Error::invalid("csv", format!("Line {line}: {message}"));
    // No name can hold a semicolon or a tab, so the separators of other spreadsheets are never
    // ambiguous.
    let text = text
        .trim_start_matches('\u{feff}')
        .replace([';', '\t'], ",")
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader.has_headers(false).flexible(true).trim(csv::Trim::All).comment(Some(b'#'));
    let rows: Vec<_> = reader.from_reader(text.as_bytes()).into_records().flatten().collect();
    let column = |row: &csv::StringRecord, title: &str| {
        row.iter().position(|cell| cell.eq_ignore_ascii_case(title))
    };
    let header =
        |(index, row)| Some((index + 1, column(row, "namespace")?, column(row, "tenant")?));
    let (first, namespace_at, tenant_at) =
        rows.iter().enumerate().find_map(header).unwrap_or((0, 0, 1));
    let width = first.checked_sub(1).map_or(2, |header| rows[header].len());
    let mut mapping: Vec<(NamespaceName, TenantName)> = Vec::new();
    for row in rows[first..].iter().filter(|row| row.iter().any(|cell| !cell.is_empty())) {
        let line = line_of(row, &text);
        if row.iter().skip(width).any(|cell| !cell.is_empty()) {
            return Err(fault(
                line,
                &format!(
                    "it has more than {width} cells. Does one hold a comma, semicolon or tab?"
                ),
            ));
        }
        let cell = |at: usize| row.get(at).unwrap_or("").trim_matches('"');
        let namespace = cell(namespace_at)
            .parse()
            .map_err(|why| fault(line, &format!("the namespace. {why}")))?;
        let tenant =
            cell(tenant_at).parse().map_err(|why| fault(line, &format!("the tenant. {why}")))?;
        match mapping.iter().find(|(known, _)| *known == namespace) {
            Some((_, other)) if *other == tenant => {}
            Some((_, other)) => {
                return Err(fault(line, &format!("{namespace} is already mapped to {other}.")));
            }
            None if mapping.len() == MOST_AT_ONCE => {
                return Err(fault(line, &format!("adopt at most {MOST_AT_ONCE} at once.")));
            }
            None => mapping.push((namespace, tenant)),
        }
    }
    if mapping.is_empty() {
        return Err(Error::invalid(
            "csv",
            "There are no rows. Give lines such as: search-dev,search",
        ));
    }
    Ok(mapping)
}

/// The reader places a row where the one before it ended, ahead of any blank lines and comments.
fn line_of(row: &csv::StringRecord, text: &str) -> u64 {
    let Some(position) = row.position() else { return 0 };
    let lines = text.get(position.byte() as usize..).unwrap_or_default().lines();
    position.line()
        + lines.take_while(|line| line.is_empty() || line.starts_with('#')).count() as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mapping_reads_the_same_however_it_was_saved() {
        let clean = read_mapping("namespace,tenant\na,x\nb,y\n").unwrap();
        assert_eq!(clean.len(), 2);
        for saved in [
            "a,x\nb,y",
            "\u{feff}Namespace;Tenant\r\na;x\r\n;\r\nb;y\r\n",
            "Our namespaces\n\nnote\ttenant\tnamespace\nold\tx\t a \n\t\"y\"\tb\n",
        ] {
            assert_eq!(read_mapping(saved).unwrap(), clean, "{saved:?}");
        }
    }

    #[test]
    fn a_bad_row_is_named_by_its_line() {
        assert!(
            read_mapping("a,x\nb")
                .unwrap_err()
                .to_string()
                .contains("Line 2: the tenant. This is required.")
        );
        assert!(
            read_mapping("namespace,tenant\na\tb,x")
                .unwrap_err()
                .to_string()
                .contains("Line 2: it has more than 2 cells")
        );
        assert!(
            read_mapping("a,x\na,y")
                .unwrap_err()
                .to_string()
                .contains("Line 2: a is already mapped to x.")
        );
    }

    #[test]
    fn every_line_counts_however_it_ends() {
        for end in ["\n", "\r\n", "\r"] {
            let refusal = read_mapping(&["\u{feff}a,x", "", "# later", "b", ""].join(end))
                .unwrap_err()
                .to_string();
            assert!(refusal.contains("Line 4: the tenant."), "{end:?}: {refusal}");
        }
    }
}
