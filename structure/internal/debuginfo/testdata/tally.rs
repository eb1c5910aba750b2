// Inlines iterators and collections; the standard library brings its own DWARF.
use std::collections::BTreeMap;

#[inline(always)]
fn weight(word: &str) -> usize {
    word.bytes().map(|b| b as usize * 7).sum()
}

fn main() {
    let mut tally = BTreeMap::new();
    for word in std::env::args() {
        *tally.entry(weight(&word)).or_insert(0) += 1;
    }
    println!("{tally:?}");
}
