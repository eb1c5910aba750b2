// The waits of Rust's library, each of which a thread of its own ends.
use std::sync::{mpsc, Barrier, Condvar, Mutex};
use std::{fs, process, thread, time::Duration};

// As asleep.h does.
fn await_sleep_of_main() {
    let mut seen = 0;
    while seen < 3 {
        let stat = fs::read_to_string(format!("/proc/{}/stat", process::id())).unwrap();
        seen = if stat.contains(") S ") { seen + 1 } else { 0 };
        thread::sleep(Duration::from_millis(1));
    }
}

fn meet(wake: impl FnOnce() + Send, wait: impl FnOnce()) {
    thread::scope(|scope| {
        let other = scope.spawn(|| {
            await_sleep_of_main();
            wake()
        });
        wait();
        other.join().unwrap();
    });
}

fn main() {
    std::thread::sleep(std::time::Duration::from_millis(20)); // a briefer process leaves no file
    let (sender, receiver) = mpsc::channel();
    meet(move || sender.send(()).unwrap(), || receiver.recv().unwrap());

    let (mutex, condition) = (Mutex::new(()), Condvar::new());
    meet(|| condition.notify_one(), || drop(condition.wait(mutex.lock().unwrap())));

    let barrier = Barrier::new(2);
    meet(|| { barrier.wait(); }, || { barrier.wait(); });
}
