//! Columns of text.

use std::fmt;

use crate::output::{STRONG, inert};

/// A table whose first columns are words, set to the left, and whose others are figures.
pub(crate) struct Table {
    word_columns: usize,
    /// The first is the heading.
    rows: Vec<Vec<String>>,
}

impl Table {
    pub(crate) fn new(words: &[&str], figures: &[&str]) -> Self {
        let heading = words.iter().chain(figures).map(|name| (*name).to_owned()).collect();
        Self { word_columns: words.len(), rows: vec![heading] }
    }

    pub(crate) fn push(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().map(|cell| inert(&cell)).collect());
    }

    fn width(&self, column: usize) -> usize {
        let cells = self.rows.iter().filter_map(|row| row.get(column));
        cells.map(|cell| cell.chars().count()).max().unwrap_or(0)
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widths: Vec<usize> = (0..self.rows[0].len()).map(|column| self.width(column)).collect();
        for (index, row) in self.rows.iter().enumerate() {
            let pad = |(column, (cell, &width)): (usize, (&String, &usize))| {
                if column < self.word_columns {
                    format!("{cell:<width$}")
                } else {
                    format!("{cell:>width$}")
                }
            };
            let line = row.iter().zip(&widths).enumerate().map(pad).collect::<Vec<_>>().join("  ");
            match (index, line.trim_end()) {
                (0, line) => writeln!(f, "{STRONG}{line}{STRONG:#}")?,
                (_, line) => writeln!(f, "{line}")?,
            }
        }
        Ok(())
    }
}
