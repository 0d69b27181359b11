//! Names in a key or above a row, cut to fit and still told apart. A point's title has its name whole.

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::{Canvas, FONT, Pixel, WIDTH, is_not_xml};

/// About how many characters of the font fit in the width.
const LINE_LENGTH: f64 = 46.0;
/// How much is shown before the place where a name parts from the one most like it.
const CONTEXT: usize = 6;

/// `all` are the figure's names.
pub fn write_name(canvas: &Canvas, name: &str, all: &[&str], (left, middle): Pixel) -> Result<()> {
    let room = LINE_LENGTH * (1.0 - f64::from(left) / f64::from(WIDTH));
    let style = TextStyle::from(FONT).pos(Pos::new(HPos::Left, VPos::Center));
    Ok(canvas.draw_text(&shortened(name, all, room).replace(is_not_xml, " "), &style, (left, middle))?)
}

fn shortened(name: &str, all: &[&str], room: f64) -> String {
    let start = cut(name, room);
    let alike = all.iter().filter(|other| **other != name && cut(other, room) == start);
    let shared = alike.map(|other| name.chars().zip(other.chars()).take_while(|(a, b)| a == b).count());
    let Some(shared) = shared.max() else { return start };
    let rest: String = name.chars().skip(shared.saturating_sub(CONTEXT)).collect();
    cut(name, 0.4 * room) + &cut(&rest, 0.55 * room)
}

/// The start that fits, with an ellipsis if that is not all.
fn cut(name: &str, mut room: f64) -> String {
    let fits = |character: &char| {
        room -= match character {
            'm' | 'w' | 'M' | 'W' | '@' | '%' => 1.7,
            'A'..='Z' | '<' | '>' | '=' | '+' | '#' | '&' => 1.35,
            '\u{1100}'.. => 2.0,
            _ => 1.0,
        };
        room > 0.0
    };
    let mut shown: String = name.chars().take_while(fits).collect();
    shown.extend((shown.len() < name.len()).then_some('…'));
    shown
}

#[cfg(test)]
mod tests {
    #[test]
    fn long_names_that_start_alike_show_where_they_differ() {
        let all = [
            "card_declined_at_a_shop_abroad",
            "card_declined_at_a_shop_online",
            "top_up_by_bank_transfer_fee",
        ];
        let shown = all.map(|name| super::shortened(name, &all, 24.0));
        assert_eq!(shown, ["card_decl…_shop_abroad", "card_decl…_shop_online", "top_up_by_bank_transfer…"]);
    }
}
