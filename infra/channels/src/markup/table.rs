//! Tables, whose columns would not line up on a phone. Each row becomes lines of `heading: cell`.

use std::ops::Range;

use super::read::Reader;

pub struct Table {
    headings: Vec<String>,
    /// Where the headings start in the text, and how many spans came before, until they have all been read.
    head: Option<(usize, usize)>,
    cell_start: usize,
    column: usize,
    /// What goes before the next row.
    gap: &'static str,
}

impl Reader<'_> {
    /// A table stays as written if it has no rows, or if its headings hold links or are too long to repeat.
    pub(super) fn start_table(&mut self, range: Range<usize>) {
        let written = &self.source[range.clone()];
        let head = written.lines().next().unwrap_or_default();
        let rows = written.lines().count().saturating_sub(2);
        if rows > 0 && head.len() * rows <= 4 * written.len() && !head.contains(['[', '<']) {
            self.copy_to(range.start);
            let head = Some((self.text.len(), self.spans.len()));
            self.table = Some(Table { headings: Vec::new(), head, cell_start: 0, column: 0, gap: "" });
        }
    }

    pub(super) fn start_cell(&mut self, range: Range<usize>) {
        let Some(table) = &mut self.table else { return };
        let cell = self.source[range.clone()].trim_start();
        if table.head.is_none() {
            self.text.push_str(if table.column == 0 { table.gap } else { "\n" });
            if let Some(heading) = table.headings.get(table.column).filter(|heading| !heading.is_empty()) {
                self.text.extend([heading.trim_end_matches(':'), if cell.is_empty() { ":" } else { ": " }]);
            }
            table.column += 1;
        }
        table.cell_start = self.text.len();
        if !cell.is_empty() {
            self.skip_to(range.end - cell.len());
        }
    }

    pub(super) fn end_cell(&mut self, range: Range<usize>) {
        let cell = self.source[range.clone()].trim_end();
        if self.table.is_some() && !cell.is_empty() {
            self.copy_to(range.start + cell.len());
        }
        if let Some(table) = self.table.as_mut().filter(|table| table.head.is_some()) {
            table.headings.push(self.text[table.cell_start..].to_owned());
        }
    }

    pub(super) fn end_row(&mut self, range: Range<usize>) {
        let Some(table) = &mut self.table else { return };
        if let Some((text, spans)) = table.head.take() {
            self.text.truncate(text);
            self.spans.truncate(spans);
            return;
        }
        (table.column, table.gap) = (0, "\n\n");
        // The parser drops the cells that have no heading.
        let end = range.start + self.source[range].trim_end().len();
        let extra = self.source.get(self.copied..end).unwrap_or_default().trim_matches(['|', ' ', '\t']);
        if !extra.is_empty() {
            self.text.extend(["\n", extra]);
        }
        self.skip_to(end);
    }
}
