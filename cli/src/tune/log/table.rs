//! Logs saved as CSV, with any usual separator and perhaps a title above the header.

use std::cmp::Reverse;

use anyhow::{Context, Result, bail};
use csv::{Position, Reader, ReaderBuilder, StringRecord, Trim};

use super::columns::{Column, Field, Layout};
use super::rows::Rows;

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The header is looked for among this many rows.
const HEADER_ROWS: usize = 30;

struct Header {
    separator: u8,
    row: usize,
    names: StringRecord,
    layout: Layout,
}

pub fn read(text: &str, chosen: &[Column], rows: &mut Rows) -> Result<()> {
    let header = header(text, chosen).context("the file is empty")?;
    let Header { layout, names, .. } = &header;
    let required = chosen.iter().map(|column| column.field);
    for field in required.chain([Field::Conversation, Field::Time, Field::Text]) {
        layout.require(field, chosen).with_context(|| format!("line {}", line(text, names)))?;
    }

    let mut reader = reader(text, header.separator);
    reader.records().nth(header.row);
    let mut record = StringRecord::new();
    while reader.read_record(&mut record)? {
        // Exports that were joined end to end repeat their header.
        if record.iter().all(str::is_empty) || record == *names {
            continue;
        }
        let start = record.position().map_or(0, Position::byte) as usize;
        let source = text.get(start..reader.position().byte() as usize);
        let line = line(text, &record);
        let cell = |place| record.get(place).unwrap_or("").into();
        rows.clues.gather(layout, cell);
        check_shape(&record, source.unwrap_or_default(), names.len())
            .and_then(|()| rows.push(line, layout.row(cell)))
            .with_context(|| format!("line {line}"))?;
    }
    Ok(())
}

/// The first row, under any separator, that names the most fields.
fn header(text: &str, chosen: &[Column]) -> Option<Header> {
    let candidates = SEPARATORS.into_iter().flat_map(|separator| {
        let records = reader(text, separator).into_records().take(HEADER_ROWS);
        records.flatten().enumerate().map(move |(row, names)| Header {
            separator,
            row,
            layout: Layout::find(names.iter(), chosen),
            names,
        })
    });
    candidates.min_by_key(|header| Reverse(header.layout.fields_found()))
}

/// Catches stray separators and quotes, which would shift cells or swallow rows unseen.
fn check_shape(record: &StringRecord, source: &str, width: usize) -> Result<()> {
    if source.trim().contains('\n') && source.matches('"').count() % 2 == 1 {
        bail!("a quote is opened and never closed");
    }
    if record.iter().skip(width).any(|cell| !cell.is_empty()) {
        bail!(
            "the row has {} cells and the header {width}; quote any text that holds the separator",
            record.len()
        );
    }
    Ok(())
}

fn reader(text: &str, separator: u8) -> Reader<&[u8]> {
    ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(text.as_bytes())
}

/// The line on which a record starts. The reader's position is ahead of any blank lines.
fn line(text: &str, record: &StringRecord) -> u64 {
    record.position().map_or(1, |position| {
        let rest = text.bytes().skip(position.byte() as usize);
        let breaks = rest.take_while(|byte| b"\r\n".contains(byte));
        position.line() + breaks.filter(|&byte| byte == b'\n').count() as u64
    })
}
