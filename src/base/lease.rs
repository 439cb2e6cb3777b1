//! Mutual exclusion between processes, on any file system.
//!
//! `flock` fails on some NFS mounts, and holds only within one machine on some Lustre mounts. So
//! each contender makes a file of its own, and has the lease if it then sees no live rival's.
//! A rival on this machine is live while its process is. One elsewhere is live while it keeps
//! touching its file, which needs no agreement between clocks (Gray and Cheriton, "Leases", 1989).

use std::{
    fs::{self, File},
    hash::{BuildHasher, RandomState},
    io,
    path::{Path, PathBuf},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant, SystemTime},
};

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

use super::{
    digest::Digest,
    error::{Error, Result},
    temporary::{Temporary, label_of},
};

const HEARTBEAT: Duration = Duration::from_secs(1);
/// A rival whose file is not touched for this long is dead.
const EXPIRY: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// Contenders that start together see each other, and try again after a random delay.
const ATTEMPTS: u32 = 5;
const MAX_BACKOFF_MILLISECONDS: u64 = 80;

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Exclusive,
    Shared,
}

pub struct Lease {
    file: Temporary,
    /// Dropping it stops the heartbeat.
    _heartbeat: mpsc::Sender<()>,
}

/// All that a lease's file says. It is in the name, so that it appears at once.
struct Holder {
    subject: Digest,
    access: Access,
    machine: Digest,
    process: u32,
    started: u64,
}

impl Lease {
    /// Takes the lease on `subject`, with a file in `folder`. `None` where a rival has it.
    pub fn acquire(folder: &Path, subject: &str, access: Access) -> io::Result<Option<Self>> {
        let own = Holder::this_process(subject, access);
        for attempt in 1..=ATTEMPTS {
            let lease = Self::announce(folder, &own)?;
            if !lease.has_live_rival(folder, &own, EXPIRY)? {
                return Ok(Some(lease));
            }
            drop(lease);
            let backoff = RandomState::new().hash_one(attempt) % MAX_BACKOFF_MILLISECONDS;
            thread::sleep(Duration::from_millis(backoff));
        }
        Ok(None)
    }

    pub fn wait_for(folder: &Path, subject: &str) -> io::Result<Self> {
        loop {
            if let Some(lease) = Self::acquire(folder, subject, Access::Exclusive)? {
                return Ok(lease);
            }
            thread::sleep(HEARTBEAT);
        }
    }

    /// Fails where a rival has taken this process for dead, as after a long suspension.
    pub fn check(&self) -> Result<()> {
        let (path, advice) = (
            self.file.path(),
            "another run has taken it over or removed it",
        );
        match fs::metadata(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                Err(Error::writing(path.parent().unwrap_or(path), advice))
            }
            _ => Ok(()),
        }
    }

    fn announce(folder: &Path, own: &Holder) -> io::Result<Self> {
        let (file, _) = Temporary::labelled_file_in(folder, &own.label())?;
        let ((heartbeat, stopped), path) = (mpsc::channel(), file.path().to_owned());
        thread::Builder::new().spawn(move || {
            while stopped.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                let file = File::options().write(true).open(&path);
                let _ = file.and_then(|file| file.set_modified(SystemTime::now()));
            }
        })?;
        Ok(Self {
            file,
            _heartbeat: heartbeat,
        })
    }

    /// Removes the files of dead rivals.
    fn has_live_rival(&self, folder: &Path, own: &Holder, expiry: Duration) -> io::Result<bool> {
        let mut remote = Vec::new();
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            let is_rival = |other: &Holder| {
                other.conflicts_with(own) && path.file_name() != self.file.path().file_name()
            };
            let rival = label_of(&path).and_then(Holder::parse).filter(is_rival);
            match rival.map(|rival| rival.is_running(own)) {
                Some(Some(true)) => return Ok(true),
                Some(Some(false)) => _ = fs::remove_file(path),
                Some(None) => remote.push(path),
                None => {}
            }
        }
        let is_live = is_any_touched(&remote, expiry);
        for path in remote.iter().filter(|_| !is_live) {
            let _ = fs::remove_file(path);
        }
        Ok(is_live)
    }
}

fn is_any_touched(files: &[PathBuf], within: Duration) -> bool {
    // NFS asks its server for fresh attributes only when a file is opened.
    let touched = |path: &PathBuf| File::open(path).ok()?.metadata().ok()?.modified().ok();
    let (before, start) = (Vec::from_iter(files.iter().map(touched)), Instant::now());
    while start.elapsed() < within && files.iter().any(|path| path.exists()) {
        thread::sleep(POLL_INTERVAL);
        let mut times = files.iter().map(touched).zip(&before);
        if times.any(|(now, before)| now.is_some() && now != *before) {
            return true;
        }
    }
    false
}

impl Holder {
    fn this_process(subject: &str, access: Access) -> Self {
        // Process ids mean the same only within one namespace, and other users' may be hidden.
        let namespace = fs::read_link("/proc/self/ns/pid").ok();
        let boot = fs::read("/proc/sys/kernel/random/boot_id").ok();
        let user = std::env::var("USER").ok();
        let process = std::process::id();
        Self {
            subject: Digest::of(&subject),
            access,
            machine: Digest::of(&(System::host_name().ok(), boot, namespace, user)),
            process,
            started: start_time(process).unwrap_or(0),
        }
    }

    fn label(&self) -> String {
        let is_shared = self.access == Access::Shared;
        format!(
            "lease-{}-{is_shared}-{}-{}-{}-",
            self.subject, self.machine, self.process, self.started
        )
    }

    fn parse(label: &str) -> Option<Self> {
        let mut fields = label.strip_prefix("lease-")?.split('-');
        Some(Self {
            subject: Digest::parse(fields.next()?)?,
            access: match fields.next()?.parse().ok()? {
                true => Access::Shared,
                false => Access::Exclusive,
            },
            machine: Digest::parse(fields.next()?)?,
            process: fields.next()?.parse().ok()?,
            started: fields.next()?.parse().ok()?,
        })
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        self.subject == other.subject && [self.access, other.access].contains(&Access::Exclusive)
    }

    /// `None` where `observer` cannot tell from its own machine's processes.
    fn is_running(&self, observer: &Self) -> Option<bool> {
        if self.machine != observer.machine || observer.started == 0 {
            return None;
        }
        match start_time(self.process) {
            None => Some(false),
            // Another start means that the id was reused, or that the clock was set.
            Some(started) => (started == self.started).then_some(true),
        }
    }
}

/// `None` for a process that has ended.
fn start_time(process: u32) -> Option<u64> {
    let (mut system, id) = (System::new().ok()?, Pid::from_u32(process));
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[id]),
        false,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    let found = system.process(id)?;
    (found.status() != ProcessStatus::Zombie).then(|| found.start_time())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exclusive_lease_keeps_out_all_others_on_its_subject() {
        let folder = tempfile::tempdir().unwrap();
        let acquire = |subject, access| Lease::acquire(folder.path(), subject, access).unwrap();
        let shared = [(); 2].map(|()| acquire("a", Access::Shared).unwrap());
        assert!(acquire("a", Access::Exclusive).is_none());
        assert!(acquire("b", Access::Exclusive).is_some());
        drop(shared);
        let exclusive = acquire("a", Access::Exclusive).unwrap();
        assert!(acquire("a", Access::Shared).is_none());
        drop(exclusive);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }

    #[test]
    fn contenders_that_start_together_never_both_win() {
        let (folder, start) = (tempfile::tempdir().unwrap(), std::sync::Barrier::new(3));
        let contend = || {
            start.wait();
            Lease::acquire(folder.path(), "a", Access::Exclusive).unwrap()
        };
        let leases = thread::scope(|scope| {
            let threads = [(); 3].map(|()| scope.spawn(contend));
            threads.map(|thread| thread.join().unwrap())
        });
        assert_eq!(leases.iter().flatten().count(), 1);
    }

    #[test]
    fn a_holder_on_another_machine_is_live_while_its_heartbeat_goes_on() {
        let folder = tempfile::tempdir().unwrap();
        let holder = || Holder::this_process("a", Access::Exclusive);
        let remote = Holder {
            machine: Digest::of(&"elsewhere"),
            ..holder()
        };
        let [mut rival, own] =
            [remote, holder()].map(|holder| Lease::announce(folder.path(), &holder).unwrap());
        let is_live = |expiry| {
            own.has_live_rival(folder.path(), &holder(), expiry)
                .unwrap()
        };
        assert!(is_live(EXPIRY) && rival.check().is_ok());
        rival._heartbeat = mpsc::channel().0;
        assert!(!is_live(3 * POLL_INTERVAL) && rival.check().is_err());
    }
}
