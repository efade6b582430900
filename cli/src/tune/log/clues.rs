//! Notices a column that tells the two sides apart under a name that is not known.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::columns::Layout;
use super::words::{self, Side};

/// Both sides will have spoken within this many rows.
const ROWS: usize = 1_000;

/// The sides that the columns which are not read have named.
#[derive(Default)]
pub struct Clues {
    rows: usize,
    sides: BTreeMap<String, Vec<Side>>,
}

impl Clues {
    pub fn gather<'a>(&mut self, layout: &Layout, cell: impl Fn(usize) -> Cow<'a, str>) {
        self.rows += 1;
        if self.rows > ROWS {
            return;
        }
        for (place, name) in layout.unread() {
            if let Some(side) = words::role_side(&cell(place)) {
                self.sides.entry(name.clone()).or_default().push(side);
            }
        }
    }

    /// Refuses a log in which a column that was passed over names both sides.
    pub fn check(&self) -> Result<()> {
        match self
            .sides
            .iter()
            .find(|(_, sides)| sides.contains(&Side::Ours) && sides.contains(&Side::Theirs))
        {
            Some((name, _)) => {
                bail!("the column {name:?} seems to tell the two sides apart; pass --column role={name:?}")
            }
            None => Ok(()),
        }
    }
}
