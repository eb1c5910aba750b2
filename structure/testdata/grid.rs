pub struct Grid(pub u64);

impl Grid {
    #[inline(never)]
    pub fn sweep(&self) -> u64 {
        self.0 / 3
    }
}

fn main() {
    std::process::exit(Grid(0).sweep() as i32);
}
