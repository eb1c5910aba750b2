// One thread works while another waits for it, in each way that Rust offers.
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{mpsc, Barrier, Condvar, Mutex, RwLock};
use std::thread;
use std::time::{Duration, Instant};

static BARRIER: Barrier = Barrier::new(2);
static MUTEX: Mutex<bool> = Mutex::new(false);
static SHARED: RwLock<()> = RwLock::new(());
static CONDITION: Condvar = Condvar::new();
static RAISED: AtomicBool = AtomicBool::new(false);

#[inline(never)]
fn free_cells() {
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(120) {
        black_box((0..100_000u64).map(|i| black_box(i) % 7).sum::<u64>());
    }
}

// The result is used afterwards, so that the caller's frame stays on the stack.
macro_rules! wait {
    ($name:ident($($parameter:ident: $type:ty),*) $body:block) => {
        #[inline(never)]
        fn $name($($parameter: $type),*) {
            let _result = black_box($body);
            black_box(stringify!($name));
        }
    };
}

wait!(by_barrier() { BARRIER.wait() });
wait!(by_mutex() { MUTEX.lock() });
wait!(by_reading() { SHARED.read() });
wait!(by_condition() { CONDITION.wait_while(MUTEX.lock().unwrap(), |signalled| !*signalled) });
wait!(by_channel(receiver: mpsc::Receiver<()>) { receiver.recv() });
wait!(by_park() { while !RAISED.load(SeqCst) { thread::park() } });
wait!(by_join(worker: thread::JoinHandle<()>) { worker.join() });

fn hold<Guard>(_guard: Guard) {
    BARRIER.wait();
    free_cells();
}

fn main() {
    let (sender, receiver) = mpsc::channel();
    let first = thread::current();
    let worker = thread::spawn(move || {
        free_cells();
        BARRIER.wait();
        hold(MUTEX.lock());
        hold(SHARED.write());
        free_cells();
        *MUTEX.lock().unwrap() = true;
        CONDITION.notify_all();
        free_cells();
        sender.send(()).unwrap();
        free_cells();
        RAISED.store(true, SeqCst);
        first.unpark();
        free_cells();
    });
    by_barrier();
    BARRIER.wait();
    by_mutex();
    BARRIER.wait();
    by_reading();
    by_condition();
    by_channel(receiver);
    by_park();
    by_join(worker);
}
